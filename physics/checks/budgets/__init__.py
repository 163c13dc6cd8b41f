"""Totals that the atmosphere conserves: on the globe, and in open areas with their inflow."""
