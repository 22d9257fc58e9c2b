"""Manifests, audio and the simulator."""
