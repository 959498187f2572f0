@id("read-without-addresses")
@transform("mask")
@field_group("observations")
@pattern("email")
permit (principal, action in Action::"read", resource is memory::Entity);
