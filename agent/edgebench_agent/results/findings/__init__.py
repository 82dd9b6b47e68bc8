"""Rules from numbers to sentences."""
