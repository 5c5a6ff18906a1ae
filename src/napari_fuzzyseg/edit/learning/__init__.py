"""Learns from a person's corrections, and redoes what has not been reviewed."""
