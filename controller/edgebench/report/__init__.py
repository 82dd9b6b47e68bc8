"""A run as one HTML file. Every sentence in it comes from that run's data."""
