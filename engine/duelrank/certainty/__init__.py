"""How sure a fit is, and what to compare next. Arrays in and out, like `fit`."""
