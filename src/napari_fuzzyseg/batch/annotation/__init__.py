"""Annotating a results folder, image by image: its list, its recipe, and saving."""
