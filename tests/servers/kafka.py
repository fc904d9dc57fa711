"""Fixtures for a real kafka."""
