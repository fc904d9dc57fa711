"""Fixtures for a real redis."""
