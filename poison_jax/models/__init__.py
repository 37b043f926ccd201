"""Flax NNX models and the checkpoints that fill them."""
