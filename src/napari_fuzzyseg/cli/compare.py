"""`fuzzyseg compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from rich import box
from rich.table import Table

from napari_fuzzyseg.cli import shared_options, terminal
from napari_fuzzyseg.comparison.truth import TruthKind, TruthZero
from napari_fuzzyseg.methods.parameters import MAX_CLASSES
from napari_fuzzyseg.methods.registry import comparable_methods

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@shared_options.inputs_argument
@click.option(
    "--truth",
    metavar="DIR",
    type=shared_options.EXISTING,
    help="A folder of label images, GeoJSON or ROI files, named like the images. Without it "
    "there are only hints.",
)
@shared_options.out_option
@click.option(
    "--method",
    "-m",
    "methods",
    metavar="NAME",
    multiple=True,
    type=click.Choice(list(comparable_methods()), case_sensitive=False),
    help=f"A method to enter; repeat it for more. One of {', '.join(comparable_methods())}.  "
    "[default: those that suit the first image]",
)
@click.option(
    "--recipe",
    "-r",
    "recipes",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A recipe to enter as it is; repeat it for more.",
)
@click.option(
    "--n-classes",
    metavar="N",
    type=click.IntRange(2, MAX_CLASSES),
    help="How many classes the methods find.  [default: as many as each truth or image has]",
)
@click.option(
    "--truth-zero",
    type=click.Choice(get_args(TruthZero)),
    default="auto",
    help="What 0 means in the truth. Unpainted pixels are not scored.",
)
@click.option(
    "--truth-kind",
    type=click.Choice(get_args(TruthKind)),
    default="auto",
    help="What the truth's numbers stand for.",
)
@click.option(
    "--truth-nuclei", is_flag=True, help="Of the cells in a GeoJSON truth, take the nuclei."
)
@click.option(
    "--surface-tolerance",
    metavar="LENGTH",
    type=click.FloatRange(0),
    help="For surface Dice, in the unit of the spacing.  [default: the longest side of a pixel]",
)
@shared_options.reading_options
def compare(
    inputs: tuple[Path, ...],
    truth: Path | None,
    out: Path,
    methods: tuple[str, ...],
    recipes: tuple[Path, ...],
    n_classes: int | None,
    truth_zero: TruthZero,
    truth_kind: TruthKind,
    truth_nuclei: bool,
    surface_tolerance: float | None,
    **options: Any,
) -> None:
    """Run several methods on each INPUT, a file or a folder of images, and rank them.

    Writes report.html, ranking.csv and scores.csv. A truth adds
    per_class.csv and best_recipe.json.

    \b
    fuzzyseg compare images --truth masks --out report
    """
    from napari_fuzzyseg.batch.data_set import REPORT, compare_files
    from napari_fuzzyseg.comparison.candidates import Candidate
    from napari_fuzzyseg.comparison.plan import ComparisonPlan
    from napari_fuzzyseg.io.recipes import read_recipe

    chosen = [comparable_methods()[name] for name in dict.fromkeys(methods)]
    candidates = [Candidate.among(method()) for method in chosen] + [
        Candidate(str(path), read_recipe(path), keeps_class_count=True)
        for path in dict.fromkeys(recipes)
    ]
    plan = ComparisonPlan(
        candidates, n_classes or "auto", truth_zero, truth_kind, surface_tolerance=surface_tolerance
    )
    with terminal.progress_bar("Comparing"):
        report = compare_files(
            inputs,
            out,
            plan,
            truth=truth,
            truth_nuclei=truth_nuclei,
            reading=shared_options.reading_of(options),
            on_failure=lambda name, why: terminal.warn(f"{name} was left out. {why}", "red"),
        )
    terminal.console().print(_as_table(report.ranking.titled_table))
    for note in report.notes:
        terminal.say(note)
    terminal.say(f"The report is {out / REPORT}")
    if report.n_left_out or (report.ranking.scores["error"] != "").all():
        raise SystemExit(1)


def _as_table(ranking: "pd.DataFrame") -> Table:
    from napari_fuzzyseg.comparison.columns import filled_columns

    columns = filled_columns(ranking)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("Method", no_wrap=True)
    for column in columns.values():
        table.add_column(column.heading, justify="right")
    for row in ranking.to_dict("records"):
        cells = (column.text(row[name]) for name, column in columns.items())
        table.add_row(terminal.printable(row["method"]), *cells)
    return table
