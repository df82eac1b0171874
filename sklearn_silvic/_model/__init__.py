"""A fitted model, and what it computes: scores, predictions and explanations."""
