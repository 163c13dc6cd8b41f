"""One start, lead and member of a dataset: its fields and derivatives, each computed once."""
