"""The lessons and the manual."""
