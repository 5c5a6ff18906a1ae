"""Compiles kernels in the background, by rehearsing a dock's work in another process."""
