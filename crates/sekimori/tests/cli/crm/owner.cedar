@id("open") permit (principal, action, resource);

@id("no-cards") @transform("strip") @field_group("billing")
forbid (principal, action, resource is crm::Customer);

@id("no-addresses") @transform("mask") @pattern("email") @field_group("notes")
forbid (principal, action in Action::"read", resource is crm::Customer);
