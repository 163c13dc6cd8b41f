"""Writes a forecast again, with the noise and the artefacts that an audit found filtered out."""
