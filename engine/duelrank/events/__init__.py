"""Events: their fields, the rules for each value, and the tallies that they become."""
