"""Signals to feature vectors."""
