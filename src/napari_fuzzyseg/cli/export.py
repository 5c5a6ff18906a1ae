"""`fuzzyseg export`."""

from pathlib import Path

import click

from napari_fuzzyseg.batch.export.formats import EXPORT_FORMATS
from napari_fuzzyseg.cli import terminal


@click.command()
@click.argument("results", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--format",
    "-f",
    "name",
    required=True,
    type=click.Choice(list(EXPORT_FORMATS), case_sensitive=False),
    help=f"{', '.join(export_format.title for export_format in EXPORT_FORMATS.values())}.",
)
@click.option(
    "--out",
    "-o",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the export. An earlier export of these results is replaced.",
)
@click.option("--step", metavar="NAME", help="The step to export, if the results have several.")
@click.option("--all", "unfinished", is_flag=True, help="Include images that are not marked done.")
@click.option(
    "--background",
    metavar="CLASS",
    type=click.IntRange(0),
    help="For pairs made of classes: the class that is no object, or 0 for none.  "
    "[default: the commonest at the border]",
)
def export(
    results: Path, name: str, out: Path, step: str | None, unfinished: bool, background: int | None
) -> None:
    """Export the labels in RESULTS, with all corrections, for another program.

    Of a folder that has been annotated, only the images that are marked done are exported.

    \b
    fuzzyseg export results --format cellpose --out train
    """
    from napari_fuzzyseg.batch.export.run import export_results

    with terminal.progress_bar("Exporting"):
        report = export_results(
            results,
            EXPORT_FORMATS[name](),
            out,
            step=step,
            unfinished=unfinished,
            background=background,
        )
    terminal.say(report.summary)
    for note in report.notes:
        terminal.warn(note)
    for failure in report.failures:
        terminal.warn(failure, "red")
    if report.failures:
        raise SystemExit(1)
