// A relation that touches a hidden entity is hidden with it.
@id("all-but-confidential")
permit (principal, action, resource is memory::Entity)
unless { resource.entityType == "confidential" };
