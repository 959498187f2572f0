@id("deals-need-a-lead") @approver("sales-lead")
permit (principal, action in [Action::"crm.set_terms", Action::"crm.set_stage"], resource)
when { resource.region == "emea" };

@id("mail-needs-a-lead") @approver("sales-lead")
permit (principal, action == Action::"crm.send_email", resource);
