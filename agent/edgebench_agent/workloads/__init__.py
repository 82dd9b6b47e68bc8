"""What can be measured. Each folder declares its parameters without importing torch."""
