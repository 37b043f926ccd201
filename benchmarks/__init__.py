"""Timings, beside PyTorch."""
