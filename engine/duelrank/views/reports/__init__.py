"""Answers that read all of a view's tallies: opponents, voters, fragility and history."""
