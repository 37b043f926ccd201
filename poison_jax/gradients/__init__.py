"""Derivatives of the adversary's loss through a step of training."""
