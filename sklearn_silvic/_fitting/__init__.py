"""From settings and checked inputs to a fitted model, one iteration at a time."""
