"""The public classes. They follow scikit-learn's protocol, and the layers below do the work."""
