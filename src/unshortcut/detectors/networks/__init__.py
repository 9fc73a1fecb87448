"""The torch networks of the neural detectors, imported only for a fit."""
