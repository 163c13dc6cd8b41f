"""Checks that need several members."""
