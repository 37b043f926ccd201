"""Experiments that join training and attack, and their statistics."""
