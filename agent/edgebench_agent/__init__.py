"""Everything that runs on a device. Valid on Python 3.8."""

__version__ = "0.1.0"
