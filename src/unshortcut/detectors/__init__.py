"""Detectors that `audit` trains, and adapters for the trained detectors that `stress` tests."""
