"""`python -m eval.faults [NAME...]` prints what caught each fault, and fails if one survived."""

import sys

from .runner import run

results = run(sys.argv[1:])
for result in results:
    print(f"{result.stage:15} {result.name:30} {result.caught_by or 'SURVIVED'}")
caught = [result for result in results if result.caught_by]
print(f"{len(caught)} of {len(results)} caught")
sys.exit(len(caught) < len(results))
