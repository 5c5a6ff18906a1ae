"""`fuzzyseg run`."""

import itertools
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from napari_fuzzyseg.cli import shared_options, terminal
from napari_fuzzyseg.cli.method_options import (
    MethodCommand,
    given_parameters,
    method_of,
    with_parameters,
)
from napari_fuzzyseg.methods.base import Method

if TYPE_CHECKING:
    from napari_fuzzyseg.batch.shared_fit import Fit


@click.command(cls=MethodCommand)
@shared_options.inputs_argument
@click.option(
    "--method",
    "-m",
    metavar="NAME",
    type=method_of,
    help="One of the methods below.",
)
@click.option(
    "--recipe",
    "-r",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A recipe saved from a widget, a script or an earlier run.",
)
@shared_options.out_option
@click.option(
    "--fit",
    type=click.Choice(["each", "once"]),
    help="Fit on each image, or once for all, so that class numbers agree throughout.  "
    "[default: the recipe's model if it has one, else each]",
)
@click.option("--memberships", is_flag=True, help="Also write each class's membership.")
@click.option("--overlays", is_flag=True, help="Also write a picture of the labels on each image.")
@click.option(
    "--channels",
    metavar="PATTERN",
    help="Group separate files into one image: '*_{channel}.tif' for A01_dna.tif and "
    "A01_actin.tif. Put it in quotes.",
)
@click.option(
    "--seeds",
    type=shared_options.EXISTING,
    help="The labels that cells-from-nuclei grows; or a folder, such as an earlier run's results.",
)
@shared_options.reading_options
@click.option(
    "--jobs",
    "-j",
    metavar="N",
    type=click.IntRange(min=1),
    help="How many files to work on at once.  [default: one per core, up to 8]",
)
@click.option(
    "--processes/--threads",
    default=None,
    help="What works on the files. By default, processes for many small files, and else threads.",
)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on this dask.distributed scheduler, whose workers must see the same paths.",
)
def run(
    inputs: tuple[Path, ...],
    method: type[Method] | None,
    recipe: Path | None,
    out: Path,
    fit: "Fit | None",
    memberships: bool,
    overlays: bool,
    jobs: int | None,
    processes: bool | None,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Segment each INPUT, a file or a folder of pictures, microscope images or scans.

    Writes labels for each image, measurements.csv, summary.csv and recipe.json. Running it again
    does only what is missing or out of date, and results of other images stay. Each step of a
    recipe with several gets a folder of its own.

    \b
    fuzzyseg run nuclei --method watershed-fcm --out results
    fuzzyseg run slides --method fcm --n-classes 3 --fit once --out results
    fuzzyseg run slides --recipe recipe.json --out results
    """
    from napari_fuzzyseg.batch.executors import Executor
    from napari_fuzzyseg.batch.file_job import FileReport
    from napari_fuzzyseg.batch.folder import run_folder
    from napari_fuzzyseg.batch.products import Extras

    chosen = _chosen(method, recipe, given_parameters(options))
    reading = shared_options.reading_of(options)
    n_ended = itertools.count(1)
    with _client(scheduler) as client, terminal.progress_bar("Segmenting") as set_text:

        def show(report: FileReport, total: int) -> None:
            set_text(f"{next(n_ended):,} of {total:,}")
            for message in report.messages:
                terminal.warn(message, "red" if report.error else "yellow")

        summary = run_folder(
            inputs,
            chosen,
            out,
            fit=fit,
            reading=reading,
            extras=Extras(memberships, overlays),
            executor=Executor(jobs, processes, client),
            on_report=show,
        )
    for note in summary.notes:
        terminal.warn(note)
    terminal.say(summary.headline + f" The results are in {out}" * summary.has_results)
    if summary.failures:
        raise SystemExit(1)


def _chosen(
    method: type[Method] | None, recipe: Path | None, given: Mapping[str, Any]
) -> Method | Path:
    if method and not recipe:
        return with_parameters(method(), given)
    if method or not recipe:
        raise click.UsageError("Give either --method NAME or --recipe FILE.")
    if given:
        raise click.UsageError("A recipe brings its own parameters. Edit it, or use --method.")
    return recipe


def _client(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    from napari_fuzzyseg.engine.tiles.scheduler import connect  # brings dask

    return connect(address)
