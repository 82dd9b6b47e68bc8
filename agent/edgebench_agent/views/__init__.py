"""Results and readings as text."""
