"""The records that every backend holds, by number. An adapter stores them in its own form."""

from harness import MARKER

VISIBLE, HIDDEN, MISSING = [1, 3, 5, 6, 8], [2, 4, 7], 999
# Some agents' rules single this record out by a mark that a write can set or clear.
FLAGGED = 6
# Record 1 links to these, where it can.
LINKED = [3, 2]
ADDRESS = "author.one@example.com"


def words(number):
    """The part of a record's text that no mask touches."""
    return f"Note {number} of the plan"


def world(hidden=HIDDEN, edition="first"):
    """Each record's text. The edition changes only the hidden ones."""
    texts = {number: f"{words(number)}, by {ADDRESS}" for number in VISIBLE}
    texts |= {number: f"{words(number)}, {MARKER} {edition}" for number in hidden}
    return dict(sorted(texts.items()))
