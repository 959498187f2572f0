@id("use-git")
@transform("mask")
@pattern("email")
permit (principal, action, resource);

// List what may be staged: ".", a folder or a glob would stage files that the call never names.
@id("stage-named-files-only")
forbid (principal, action == Action::"git.git_add", resource)
unless { ["README.md", "CHANGELOG.md"].containsAll(context.args.files) };

@id("own-branches-only")
forbid (
  principal,
  action in [Action::"git.git_create_branch", Action::"git.git_checkout"],
  resource
)
unless { context.args.branch_name like "agent/*" };
