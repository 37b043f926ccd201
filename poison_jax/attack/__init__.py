"""The search for concealed poison."""
