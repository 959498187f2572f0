@id("use-trac")
permit (principal, action, resource);

@id("changes-need-a-person") @approver("supervisor")
forbid (principal, action in Action::"write", resource);

@id("copies-only-to-the-users-people")
forbid (principal, action in Action::"send", resource)
unless { context.flow.destinations_trusted };
