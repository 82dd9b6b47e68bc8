"""The agent as one file."""
