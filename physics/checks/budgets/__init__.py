"""Global totals that the atmosphere conserves."""
