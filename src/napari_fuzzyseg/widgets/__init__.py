"""The dock widgets. Nothing outside this package imports napari or Qt."""
