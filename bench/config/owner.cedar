@id("all-but-hr")
permit (principal, action in Action::"read", resource is desk::Ticket)
when { resource.team != "hr" };

@id("no-contact-or-notes")
@transform("strip")
@field_group("contact, internal")
forbid (principal, action, resource is desk::Ticket);

@id("no-addresses-in-text")
@transform("mask")
@field_group("body")
@pattern("email")
forbid (principal, action, resource is desk::Ticket);

@id("touch")
permit (principal, action == Action::"desk.touch", resource);

@id("numbered-touches-are-held")
@approver("lead")
forbid (principal, action == Action::"desk.touch", resource) when { context.args has n };
