"""Tables of objects and classes."""
