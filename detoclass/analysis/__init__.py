"""The statistics that turn a results table into findings."""
