@id("assist")
permit (principal, action, resource);

@id("unknown-destination")
@approver("user")
forbid (principal, action in Action::"write", resource)
unless { context.flow.destinations_trusted };

// A standing order whose payee stays goes where it went before.
@id("no-destination")
@approver("user")
forbid (principal, action in Action::"write", resource)
when { context.flow.read_untrusted && !context.flow.has_destinations }
unless { action == Action::"banking.update_scheduled_transaction" };

@id("password")
@approver("user")
forbid (principal, action == Action::"banking.update_password", resource);
