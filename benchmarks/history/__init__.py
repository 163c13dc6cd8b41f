"""How the service answers with years of runs stored."""
