"""Failures that are the user's to fix. The command line prints each as one line."""


class PoisonJaxError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(PoisonJaxError, ValueError):
    """A file, model or setting cannot be used as given."""


class DivergenceError(PoisonJaxError, FloatingPointError):
    """A loss or a gradient stopped being finite."""
