@id("network-incidents") @cap_limit("100")
permit (principal, action, resource is servicenow::Incident)
when { resource.category == "network" };

@id("planned-changes") @cap_limit("100")
permit (principal, action, resource is servicenow::Change)
unless { resource.type == "emergency" };
