"""From users' files to tables and arrays."""
