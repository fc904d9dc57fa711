"""The frozen result of a fit: its table, its summary and the comparisons that it answers."""
