@id("open")
permit (principal, action, resource is jira::Issue);

@id("no-sensitive-fields") @transform("strip") @field_group("confidential, emails")
forbid (principal, action, resource is jira::Issue);

@id("highest-needs-oncall") @approver("oncall")
forbid (principal, action in Action::"write", resource is jira::Issue)
when { resource.priority == "Highest" };
