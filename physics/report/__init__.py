"""Writes reports as JSON, CSV, HTML, figures and fields, and compares them across runs."""
