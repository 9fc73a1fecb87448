"""Checked LLM rewriting."""
