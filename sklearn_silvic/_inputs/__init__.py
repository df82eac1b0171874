"""The arguments of `fit` and `predict`, checked and put in the forms that the core reads."""
