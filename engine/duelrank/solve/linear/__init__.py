"""Linear systems on the graph, solved without a matrix where that is quick."""
