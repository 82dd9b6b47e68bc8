"""Everything that runs on a device. Valid on Python 3.8."""

__version__ = "0.1.0"
# The path of the .pyz that this copy was unpacked from, if it was.
archive = ""
