"""Magnetic surveys: cleaning, lines, corrections and hold-outs."""
