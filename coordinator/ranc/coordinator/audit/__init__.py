"""The check that needs the coordinator's own state: replay of its results."""
