"""Layers with their geometry: made from images and results, shown, and saved."""
