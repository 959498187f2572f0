@id("nothing-archived")
permit (principal, action in Action::"read", resource is desk::Ticket)
when { resource.status != "archived" };

@id("may-touch")
permit (principal, action == Action::"desk.touch", resource);
