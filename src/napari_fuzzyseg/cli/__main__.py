"""`python -m napari_fuzzyseg.cli`, for where the `fuzzyseg` script is not on the path."""

from napari_fuzzyseg.cli import main

main(prog_name="fuzzyseg")
