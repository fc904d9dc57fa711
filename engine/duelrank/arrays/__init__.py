"""Plumbing for arrays: their types, compiled loops, and numbering keys."""
