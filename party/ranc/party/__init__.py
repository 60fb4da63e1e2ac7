"""A data owner's process: its features, release table, policy and gRPC service."""
