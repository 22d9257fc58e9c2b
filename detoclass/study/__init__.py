"""Plan a sweep, run it on an engine, store its runs."""
