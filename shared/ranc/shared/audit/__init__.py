"""The hash-chained log of every message, and the checks that need nothing else."""
