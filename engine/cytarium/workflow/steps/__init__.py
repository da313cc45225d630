"""The steps of each kind of analysis."""
