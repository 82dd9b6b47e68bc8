"""What a device is, and what it can do at best."""
