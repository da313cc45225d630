"""The centre of the window: pages of figures and tables."""
