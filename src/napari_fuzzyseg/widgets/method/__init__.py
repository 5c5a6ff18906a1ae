"""The dock of a method, with its preview and its results."""
