"""Compiled loops and the thread pool that runs them. Plain arrays go in and out."""
