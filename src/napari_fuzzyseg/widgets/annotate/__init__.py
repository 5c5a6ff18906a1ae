"""The Annotate dock: a `Controller` of the layer to correct, and the panels around it."""
