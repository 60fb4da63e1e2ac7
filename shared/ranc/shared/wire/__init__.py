"""Messages, their frames and permitted order, and the one place where they meet the network."""
