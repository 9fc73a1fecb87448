"""File formats by extension. Each module has the reader and the writer of one format."""
