"""The arguments that `run` and `compare` have in common."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from napari_fuzzyseg.image.units import parse_spacing, unit_symbol

if TYPE_CHECKING:
    from napari_fuzzyseg.batch.inputs import Reading

F = TypeVar("F", bound=Callable[..., Any])

EXISTING = click.Path(exists=True, path_type=Path)


inputs_argument = click.argument(
    "inputs", metavar="INPUT...", nargs=-1, required=True, type=EXISTING
)
out_option = click.option(
    "--out",
    "-o",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results.",
)
_READING_OPTIONS = (
    click.option(
        "--mask",
        type=EXISTING,
        help="Segment only where this file is not 0; or a folder of masks named like the images.",
    ),
    click.option(
        "--scribbles",
        type=EXISTING,
        help="Painted class numbers that guide the method; or a folder, named like the images.",
    ),
    click.option(
        "--nonzero",
        is_flag=True,
        help="Segment only the pixels that are not 0, as in a skull-stripped brain.",
    ),
    click.option(
        "--axes",
        metavar="LETTERS",
        help="The images' axes, such as TYX or ZCYX, where the files do not say. S is RGB.",
    ),
    click.option(
        "--spacing",
        metavar="[Z,]Y,X",
        type=parse_spacing,
        help="The pixel size, in place of the files' own. One number serves all axes.",
    ),
    click.option("--unit", metavar="NAME", help="The unit of --spacing, such as um or mm."),
)


def reading_options(command: F) -> F:
    """Add an option for each field of `Reading` that both commands take."""
    for option in reversed(_READING_OPTIONS):
        command = option(command)
    return command


def reading_of(options: Mapping[str, Any]) -> "Reading":
    from napari_fuzzyseg.batch.inputs import Reading

    if options["unit"] and not options["spacing"]:
        raise click.UsageError("--unit names the unit of --spacing. Give both.")
    reading = Reading(**{f.name: options.get(f.name, f.default) for f in fields(Reading)})
    return replace(reading, unit=unit_symbol(reading.unit or ""))
