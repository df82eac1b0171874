"""A fitted model as the state of a pickle, and as LightGBM's model.txt."""
