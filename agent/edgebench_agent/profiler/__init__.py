"""Why a program is slow: hooks for its process, reading a trace, and the diagnosis."""
