@id("open")
permit (principal, action, resource);

// A critical update waits for on-call. A write is judged on the ticket as it is and as it would
// be, so this holds both raising a ticket to critical and changing one that already is.
@id("critical-needs-oncall") @approver("oncall") @defer_timeout("30m")
forbid (principal, action == Action::"desk.update_ticket", resource)
when { resource.priority == "critical" };

// Writes out of hours wait. Where two rules hold a call, it needs every role that they name.
// For weekends too, add: && !["Sat", "Sun"].contains(context.now.weekday)
@id("out-of-hours") @approver("oncall") @defer_timeout("12h")
forbid (principal, action in Action::"write", resource)
unless { context.now.hour >= 9 && context.now.hour < 18 };

// A running total is refused: small refunds pass until an agent's sum for a day would pass 200.
@id("daily-refunds") @budget("amount: 200 per 24h")
forbid (principal, action == Action::"desk.refund", resource);

// Finishing or reopening a ticket, and all mail, wait for the lead.
@id("done-needs-lead") @approver("support-lead")
forbid (principal, action == Action::"desk.move_ticket", resource)
when { resource.status == "done" };

@id("mail-needs-lead") @approver("support-lead")
forbid (principal, action == Action::"desk.send_email", resource);

// A delayed message needs no approval: it goes out by itself unless someone cancels it in time.
@id("notices-can-be-recalled") @delay("2m")
forbid (principal, action == Action::"desk.post_notice", resource);
