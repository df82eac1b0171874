"""Features that are worked out from the columns: what they are, and which a fit gets."""
