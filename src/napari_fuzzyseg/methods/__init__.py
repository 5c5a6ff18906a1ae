"""The segmentation methods, one per file, and what they share."""
