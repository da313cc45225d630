"""Cytarium's window."""
