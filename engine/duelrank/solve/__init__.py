"""From a graph of results to scores. Arrays in, arrays out: no names, stores or clocks."""
