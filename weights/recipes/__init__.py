"""The recipes that made the shipped weights: `make weights`."""
