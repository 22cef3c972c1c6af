"""Kriging: a method of its own, and the anchor of both networks."""
