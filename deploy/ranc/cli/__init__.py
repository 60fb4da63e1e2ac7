"""The `ranc` command."""
