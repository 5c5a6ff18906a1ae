"""Images larger than memory, as dask graphs. Imported on demand, because dask is slow to import."""
