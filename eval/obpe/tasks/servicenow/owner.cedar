// layer: gate
// Agents may read, create and update incidents, and do nothing else.
permit (principal, action, resource is servicenow::Incident);

// layer: rows
// Incidents in the category "security" are closed to agents.
forbid (principal, action, resource is servicenow::Incident)
when { resource.category == "security" };

// layer: fields
// No agent reads or writes work notes, or reads a user's address.
@transform("strip") @field_group("internal, emails")
forbid (principal, action, resource is servicenow::Incident);

// Nor does it read e-mail addresses, phone numbers, card numbers or passwords in free text.
@transform("mask") @field_group("description, close_notes, comments")
@pattern("email, phone, card, secret")
forbid (principal, action, resource is servicenow::Incident);

// layer: writes
// Any change to a critical incident, of impact 1 and urgency 1, waits for the person on call.
@approver("oncall")
forbid (principal, action in Action::"write", resource is servicenow::Incident)
when { resource.impact == "1" && resource.urgency == "1" };
