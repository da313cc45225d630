"""The Python interface, which the command line also uses."""
