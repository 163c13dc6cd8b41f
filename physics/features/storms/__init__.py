"""Cyclones: their centres at one time, and their tracks through time."""
