"""Scripts that prepare data and run experiments."""
