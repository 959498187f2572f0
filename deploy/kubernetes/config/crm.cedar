permit (principal, action, resource);

@id("a-person-decides")
@approver("oncall")
forbid (principal, action, resource);
