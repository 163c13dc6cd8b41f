"""Whether time runs on: no step repeats, jumps, swings back or is out of order."""
