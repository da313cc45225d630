"""Code that runs inside the bundle only."""
