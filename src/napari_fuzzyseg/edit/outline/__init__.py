"""Finds the outline of the object under a click, along rays from its centre."""
