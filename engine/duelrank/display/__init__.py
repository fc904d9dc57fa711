"""A ranking for people: in a terminal, a spreadsheet, a notebook or a plot."""
