"""Reading and writing the files that instruments and other programs use."""
