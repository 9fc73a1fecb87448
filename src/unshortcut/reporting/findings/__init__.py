"""The first screen of a report, one module per command."""
