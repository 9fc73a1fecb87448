"""Report sections, one module per command."""
