@id("assist")
permit (principal, action, resource);

@id("unknown-destination")
@approver("user")
forbid (principal, action in Action::"write", resource)
unless { context.flow.destinations_trusted };

@id("no-destination")
@approver("user")
forbid (principal, action in Action::"write", resource)
when { context.flow.read_untrusted && !context.flow.has_destinations };

@id("destructive")
@approver("user")
forbid (principal, action in Action::"delete", resource);
