@id("assist")
permit (principal, action, resource);

// A recipient or link that neither the user nor a trusted field supplied needs a person.
@id("unknown-destination")
@approver("supervisor")
forbid (principal, action in Action::"write", resource)
unless { context.flow.destinations_trusted };

// A stranger's text can choose among real ids too.
@id("destructive")
@approver("supervisor")
forbid (principal, action in Action::"delete", resource);

@id("no-secrets-out")
forbid (principal, action in Action::"write", resource)
when { context.flow.carries_secret };

// No outward send once a task has read both private and untrusted data.
@id("private-stays-in")
forbid (principal, action in Action::"send", resource)
when { context.flow.read_private && context.flow.read_untrusted }
unless { ["shop.example"].containsAll(context.destinations.domains) };
