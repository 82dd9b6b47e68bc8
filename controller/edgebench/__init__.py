"""Everything that runs at the user's desk. Never imports torch."""
