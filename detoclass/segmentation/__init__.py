"""Where an event starts and ends."""
