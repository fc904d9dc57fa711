"""From a weighted graph to scores. Everything here takes and returns arrays."""
