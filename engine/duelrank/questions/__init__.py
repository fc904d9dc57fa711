"""Questions that need a view's fit or tallies, which only the board's scheduler has.

An `Asker` sends one through the store, and `scheduler/desk.py` answers it. Asking needs no solver.
"""
