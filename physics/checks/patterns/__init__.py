"""Patterns that a network's layout leaves, and weather does not."""
