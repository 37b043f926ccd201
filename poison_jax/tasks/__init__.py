"""What each kind of model learns, and what counts as a successful attack on it."""
