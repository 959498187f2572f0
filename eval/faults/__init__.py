"""Seeds faults into a copy of the source, to see whether the conformance suite notices them."""

from .runner import Result, run

__all__ = ["Result", "run"]
