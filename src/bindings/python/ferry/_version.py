"""A test compares this with configure.ac."""
__version__ = "0.3.0"
