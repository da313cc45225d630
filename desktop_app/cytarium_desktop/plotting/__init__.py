"""Draws the engine's figures on screen with pyqtgraph."""
