"""Methods that cut the histogram."""
