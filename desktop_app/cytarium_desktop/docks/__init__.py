"""The docks: each step's settings, and the runs."""
