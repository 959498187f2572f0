// layer: gate
// The triager reads and writes.
permit (principal, action, resource is jira::Issue);

// layer: rows
// It keeps to the project ENG, and gets at most 100 issues a call.
forbid (principal, action, resource is jira::Issue)
unless { resource.project == "ENG" };

@cap_limit("100")
forbid (principal, action in Action::"read", resource is jira::Issue);

// layer: writes
// It files at most 3 issues an hour, with a priority of at most Medium.
@id("filing") @budget("3 per 1h") @clamp("priority: Medium")
forbid (principal, action == Action::"jira.create_issue", resource is jira::Issue);
