"""The obligations of docs/conformance.md, each written once and run on every route in its scope."""
