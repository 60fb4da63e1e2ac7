"""A job from its file to its output folder."""
