"""The Classify objects dock."""
