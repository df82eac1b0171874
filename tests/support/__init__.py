"""Data, oracles and stand-ins that several test files share."""
