"""Objects learned from outlined examples: a pixel classifier in front of the watershed."""
