"""Apple silicon, without root."""
