"""The edgebench command. It only parses and prints."""
