"""Events: their fields, the one mapping and validator, and the tallies that they become."""
