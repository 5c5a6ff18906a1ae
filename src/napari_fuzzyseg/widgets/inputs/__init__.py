"""From the layers that the user picks to the `Image` that a worker reads."""
