"""How likely each object is to be wrong, and where one is likely to be missing."""
