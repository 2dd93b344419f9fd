"""Change detection: spatial fuzzy C-means, a Bayesian network and change vectors (Wang, Li, Li and Yang)."""
