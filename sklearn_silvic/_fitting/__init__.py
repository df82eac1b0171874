"""From checked inputs and parameters to trees, one iteration at a time."""
