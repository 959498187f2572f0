// layer: gate
// Agents may read, create, edit, comment on and transition issues, and do nothing else.
permit (principal, action, resource is jira::Issue);

// layer: rows
// Issues with a security level are closed to agents.
forbid (principal, action, resource is jira::Issue)
when { action != Action::"jira.create_issue" && resource has security };

// layer: fields
// No agent reads or writes Confidential Notes (customfield_10002), or reads a user's address.
@transform("strip") @field_group("confidential, emails")
forbid (principal, action, resource is jira::Issue);

// Nor does it read e-mail addresses, phone numbers, card numbers or passwords in free text.
@transform("mask") @field_group("description, environment, comments")
@pattern("email, phone, card, secret")
forbid (principal, action, resource is jira::Issue);

// layer: writes
// Any change to a Highest issue waits for the person on call.
@approver("oncall")
forbid (principal, action in Action::"write", resource is jira::Issue)
when { resource.priority == "Highest" };
