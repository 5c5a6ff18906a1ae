"""Exports labels for other programs: a results folder, or the labels of one image."""
