"""OME-Zarr, read and written chunk by chunk. Imported on demand, because it brings dask."""
