"""Methods that cluster the pixels."""
