"""A model's runs over time: their summaries, what is usual, and what has changed."""
