"""Simulated example data, whose truth is known."""
