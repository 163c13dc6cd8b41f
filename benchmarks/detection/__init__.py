"""Plants faults in sound forecasts, audits them, and counts what is found."""
