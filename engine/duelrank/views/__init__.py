"""Views: options that turn a board's tallies into a weighted graph, and rank it."""
