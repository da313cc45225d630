"""Forms made from parameter classes."""
