"""The torch side of the Steps, imported only when a model has to run."""
