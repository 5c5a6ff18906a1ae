"""`fuzzyseg demo`."""

import click


@click.command()
def demo() -> None:
    """Open napari with a sample and the Compare methods widget.

    With no display, write the comparison as a picture and print where it is.
    """
    from napari_fuzzyseg.widgets.demo import run_demo

    run_demo()
