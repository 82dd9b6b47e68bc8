"""Files, programs and processes of the operating system."""
