"""Tools that make test data and score results."""
