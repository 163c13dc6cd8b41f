"""One module for each revision of the database, in order."""
