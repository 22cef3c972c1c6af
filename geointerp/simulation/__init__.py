"""Simulated data: what the shipped prior learns from, and what the demo maps."""
