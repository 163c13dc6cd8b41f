"""Fits the built-in norms to sound data, and counts the false alarms that are left."""
