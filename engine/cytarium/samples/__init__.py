"""DEEF, which makes each sample a point, and what surrounds it."""
