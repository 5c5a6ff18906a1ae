"""The mark on the layers that the plugin computes."""

METADATA_KEY = "fuzzyseg"
"""Every layer that the plugin computes has this key in its metadata."""
