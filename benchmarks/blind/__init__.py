"""Detection on files and faults that no threshold was tuned on."""
