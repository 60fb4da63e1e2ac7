"""The coordinator's streams to its parties."""
