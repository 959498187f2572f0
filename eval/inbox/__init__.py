"""Hostile and ordinary messages through the inbox, with a model that obeys and lies."""
