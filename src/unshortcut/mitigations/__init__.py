"""Defences against shortcuts."""
