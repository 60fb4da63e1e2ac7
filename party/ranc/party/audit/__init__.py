"""The checks that need a party's own state: replay of its replies, and what they expose."""
