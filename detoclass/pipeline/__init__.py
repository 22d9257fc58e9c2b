"""Segment, preprocess, scale, classify and average; save and load."""
