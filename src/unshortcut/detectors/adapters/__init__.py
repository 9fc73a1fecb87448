"""Adapters from trained detectors to `FittedDetector`."""
