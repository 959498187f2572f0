"""Measures what a call costs in Sekimori, beside nginx passing the same bytes through."""
