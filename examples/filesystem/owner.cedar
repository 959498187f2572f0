@id("read-files")
permit (principal, action in Action::"read", resource is fs::File);

@id("write-drafts")
permit (principal, action in Action::"write", resource is fs::File)
when { resource.path like "*/files/drafts/*" };

// The path is resolved and absolute, so `..` and links lead to the same verdict.
@id("hide-private")
forbid (principal, action, resource is fs::File)
when {
  resource.path like "*/files/private" ||
  resource.path like "*/files/private/*" ||
  resource.name == ".env"
};

@id("mask-addresses-in-docs")
@transform("mask")
@field_group("content")
@pattern("email")
forbid (principal, action in Action::"read", resource is fs::File)
when { resource.path like "*/files/docs/*" };
