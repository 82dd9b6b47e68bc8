"""Changing a Jetson's power mode and clocks for a run, and always putting them back."""
