@id("open")
permit (principal, action, resource);

@id("no-work-notes") @transform("strip") @field_group("internal, emails")
forbid (principal, action, resource is servicenow::Incident);

// Rules read values, not display values: -1 is Implement.
@id("implementing-needs-a-manager") @approver("change-manager")
forbid (principal, action == Action::"servicenow.update_change", resource)
when { resource.state == "-1" };
