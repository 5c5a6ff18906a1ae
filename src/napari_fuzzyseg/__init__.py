"""Segmentation without training data."""
