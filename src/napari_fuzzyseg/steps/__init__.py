"""Recipes of several steps, of which later ones use the labels of earlier ones."""
