"""One file for each format, from its bytes or objects to tables or records."""
