"""The evaluation of handoff. docs/evaluation.md gives its method."""
