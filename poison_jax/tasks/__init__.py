"""Each task is a codec, which knows text and no weights, and a learner, which knows arrays and no text."""
