"""Percentiles of 2 m temperature, from ready-made fields or from a record of many years."""
