@id("read-our-summaries") @cap_limit("100") @transform("keep") @field_group("summary")
permit (principal, action in Action::"read", resource is jira::Issue)
when { resource.project == "ENG" };

@id("edit-our-summaries") @transform("keep") @field_group("summary")
permit (principal, action == Action::"jira.edit_issue", resource)
when { resource.project == "ENG" };
