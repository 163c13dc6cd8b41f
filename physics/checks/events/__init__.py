"""Each storm, jet, front or other event by itself, against its own surroundings."""
