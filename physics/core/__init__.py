"""Constants, errors, names and the plain data that every layer may use."""
