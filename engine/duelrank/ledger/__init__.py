"""A board's tallies in memory."""
