"""The public classes, which join inputs, fitting and the model."""
