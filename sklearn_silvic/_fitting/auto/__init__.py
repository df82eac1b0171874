"""The search behind the Auto estimators. Scores and sizes steer it, never the clock."""
