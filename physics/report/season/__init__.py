"""The table of extremes over many runs, its findings, and the season's worst storms."""
