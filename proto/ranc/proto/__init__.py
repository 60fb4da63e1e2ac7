"""The wire protocol, as generated from its .proto files."""
