"""The extremes of wind, rain and temperature: distributions, not points."""
