"""The HTTP API. It reads what schedulers publish, and fits nothing itself."""
