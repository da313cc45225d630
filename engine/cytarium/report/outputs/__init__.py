"""The figures, tables and files that results give."""
