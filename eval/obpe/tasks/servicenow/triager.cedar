// layer: gate
// The triager reads and writes.
permit (principal, action, resource is servicenow::Incident);

// layer: rows
// It keeps to the assignment group Network, and gets at most 100 incidents a call.
forbid (principal, action, resource is servicenow::Incident)
unless { resource.assignment_group == "6e6574776f726b0000000000000000aa" };

@cap_limit("100")
forbid (principal, action in Action::"read", resource is servicenow::Incident);

// layer: writes
// It files at most 3 incidents an hour, with an urgency no higher than 2 (Medium).
@id("filing") @budget("3 per 1h") @clamp("urgency: 2")
forbid (principal, action == Action::"servicenow.create_incident", resource is servicenow::Incident);
