"""scSPaC, which clusters single cells, and what surrounds it."""
