"""A Jetson's sensors. Each is found by its name, because the numbering differs between boards and releases."""
