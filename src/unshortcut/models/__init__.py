"""Frozen models as Steps. Importing a Step never imports torch."""
