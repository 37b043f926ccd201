"""The training step, the loop around it, and stored models."""
