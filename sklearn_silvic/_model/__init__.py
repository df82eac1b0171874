"""A fitted model: its scores, its explanations and its pickled state."""
