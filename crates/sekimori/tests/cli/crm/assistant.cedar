@id("read-emea")
permit (principal, action in Action::"read", resource)
when { resource.region == "emea" };

@id("small-discounts") @clamp("discount: 15")
permit (principal, action == Action::"crm.set_discount", resource)
when { resource.region == "emea" };
