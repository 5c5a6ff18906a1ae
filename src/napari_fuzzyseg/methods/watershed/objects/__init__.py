"""The steps of `WatershedFCM`. Lengths are in pixels along the most finely sampled axis."""
