"""Weighted non-negative matrix factorisation."""

LANES = 16
"""The float32 values that its kernels hold at once. Tables are padded to a multiple."""
