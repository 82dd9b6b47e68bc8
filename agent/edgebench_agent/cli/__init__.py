"""The edgebench-agent command. It only parses and prints."""
