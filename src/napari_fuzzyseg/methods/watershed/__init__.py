"""Methods that over-segment by watershed, and merge the basins."""
