"""Foci and other spots, which are peaks without an edge of their own."""
