"""The device's end of a controller's connection."""
