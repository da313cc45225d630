"""Types of cells too rare to shape a random draw of a large set."""
