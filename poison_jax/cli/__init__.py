"""The `poison-jax` command."""
