"""One file for each format, which only decodes: from bytes or objects to tables or records."""
