"""Cytarium's headless engine."""
