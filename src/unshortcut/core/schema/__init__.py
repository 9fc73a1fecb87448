"""The typed content of `summary.json`: shared records in `base`, and one module per command."""
