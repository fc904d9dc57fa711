"""Tables with a row or a cell for each participant, which become one order for each contest."""
