"""Ways to start a command on a host and talk to it."""
