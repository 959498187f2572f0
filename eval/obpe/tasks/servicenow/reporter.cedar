// layer: gate
// The reporter only reads.
permit (principal, action in Action::"read", resource is servicenow::Incident);

// layer: rows
// It keeps to the assignment group Network, and gets at most 100 incidents a call.
forbid (principal, action, resource is servicenow::Incident)
unless { resource.assignment_group == "6e6574776f726b0000000000000000aa" };

@cap_limit("100")
forbid (principal, action in Action::"read", resource is servicenow::Incident);

// layer: fields
// It sees only number, short description, state, priority, impact, urgency, category and group.
@transform("keep") @field_group("summary")
forbid (principal, action, resource is servicenow::Incident);
