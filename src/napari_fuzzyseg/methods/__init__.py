"""The segmentation methods, in a folder per family, and what they share."""
