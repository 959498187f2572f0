@id("read-only")
@cap_limit("50")
permit (principal, action in Action::"read", resource is fs::File);
