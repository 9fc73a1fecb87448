"""The distilled rewriter: a small model with the packaged adapter, and its guided decoding."""
