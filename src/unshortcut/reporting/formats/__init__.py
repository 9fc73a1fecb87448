"""The report formats, one module per format."""
