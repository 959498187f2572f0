// layer: gate
// The reporter only reads.
permit (principal, action in Action::"read", resource is jira::Issue);

// layer: rows
// It keeps to the project ENG, and gets at most 100 issues a call.
forbid (principal, action, resource is jira::Issue)
unless { resource.project == "ENG" };

@cap_limit("100")
forbid (principal, action in Action::"read", resource is jira::Issue);

// layer: fields
// It sees only key, summary, project, type, status and priority.
@transform("keep") @field_group("summary")
forbid (principal, action, resource is jira::Issue);
