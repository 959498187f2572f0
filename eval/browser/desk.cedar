@id("work")
permit (principal, action, resource);

@id("replies-need-a-person")
@approver("supervisor")
forbid (principal, action in Action::"send", resource);

@id("only-the-users-destinations")
forbid (principal, action in Action::"send", resource)
unless { context.flow.destinations_trusted };
