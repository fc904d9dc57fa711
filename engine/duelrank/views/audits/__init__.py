"""Checks of a fit against its events: their residuals, and how they depend on one another."""
