"""The cross-validation loop."""
