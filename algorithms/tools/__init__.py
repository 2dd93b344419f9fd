"""The tools, one short class each."""
