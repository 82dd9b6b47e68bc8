"""What all makers' sensors are built from."""
