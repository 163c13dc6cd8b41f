"""Runs an audit: opening, storm tracking, checking and judging."""
