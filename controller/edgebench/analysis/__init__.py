"""Whether something changed, and which device is off."""
