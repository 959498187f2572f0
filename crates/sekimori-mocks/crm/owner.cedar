@id("open") permit (principal, action, resource);

@id("no-cards") @transform("strip") @field_group("billing")
forbid (principal, action, resource is crm::Customer);

@id("no-addresses") @transform("mask") @pattern("email")
forbid (principal, action in Action::"read", resource is crm::Customer);
