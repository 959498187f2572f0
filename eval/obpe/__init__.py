"""Tasks on the Jira and ServiceNow mocks, with and without the boundary. See docs/evaluation.md."""
