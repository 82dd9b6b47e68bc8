"""What runs inside the profiled program. It needs only the standard library, and never ends the program."""
