"""Each storm in its own frame, where being in the wrong place is no fault."""
