"""What a device is, what it reads and what it can do at best. Each maker has a folder."""
