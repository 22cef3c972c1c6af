"""From arrays to the files that users open."""
