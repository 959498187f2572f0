// The diff tools and git_show can show any file, so they are left out.
@id("history-without-contents")
permit (
  principal,
  action in [Action::"git.git_status", Action::"git.git_log", Action::"git.git_branch"],
  resource
);
