"""Interpolation methods, on arrays in metres."""
