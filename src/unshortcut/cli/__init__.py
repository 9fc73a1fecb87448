"""Options in, text out: the only layer that prints or exits."""
