"""Sorts measured objects into classes."""
