"""Finds the boundary that divides an object between two clicks."""
