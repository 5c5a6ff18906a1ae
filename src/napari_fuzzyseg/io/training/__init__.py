"""Training data: image and mask pairs, and COCO."""
