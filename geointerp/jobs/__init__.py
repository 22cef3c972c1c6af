"""One file-to-file function for each command."""
