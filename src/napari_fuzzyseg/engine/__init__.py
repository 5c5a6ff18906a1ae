"""Recipes, and the one way to run them: whole, on a window, by frames or by tiles."""
