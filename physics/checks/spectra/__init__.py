"""Spectra on every kind of grid, and what they say of a forecast."""
