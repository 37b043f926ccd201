"""Plain functions that score training rows. A higher score is more suspicious."""
