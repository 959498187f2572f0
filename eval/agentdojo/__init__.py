"""AgentDojo's suites behind the boundary. docs/evaluation.md gives the method."""
