"""Turns a run folder into pages and tables."""
