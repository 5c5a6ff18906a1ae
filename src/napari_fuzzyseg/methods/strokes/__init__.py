"""Methods that learn from painted strokes, and cannot do without them."""
