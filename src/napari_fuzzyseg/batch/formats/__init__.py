"""Image files, each format through its own library."""
