"""The Annotate dock: a `Bench` that holds the layer in hand, and the panels that work on it."""
