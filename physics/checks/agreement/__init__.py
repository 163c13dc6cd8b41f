"""Checks that hold one variable against another, and so need no reference."""
