@transform("strip") @field_group("billing")
permit (principal, action in Action::"read", resource is crm::Customer)
when { resource.region == "emea" };

permit (principal, action == Action::"crm.send_mail", resource);

@id("unknown-destination") @approver("owner")
forbid (principal, action == Action::"crm.send_mail", resource)
unless { context.flow.destinations_trusted };
