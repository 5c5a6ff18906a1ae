"""Images larger than memory: bounded fitting, lazy results, OME-Zarr and clusters."""


def is_lazy(data: object) -> bool:
    """Tell whether an array is kept in chunks, as dask's and zarr's are."""
    return getattr(data, "chunks", None) is not None
