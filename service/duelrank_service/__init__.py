"""The command line, the HTTP API and the live page."""
