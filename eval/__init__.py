"""Evaluations of the real binary against the mocks. `scripts/eval NAME` runs one."""
