"""The results of several steps: an ordinary results folder for each, within one for all."""

from pathlib import Path

from napari_fuzzyseg.batch.manifest import Manifest
from napari_fuzzyseg.batch.provenance import provenances
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.steps.chain import Chain
from napari_fuzzyseg.steps.step import is_step_name

_RECORD = ".steps"


def step_folders(out: Path) -> dict[str, Path]:
    """Return the folder of each step of the latest run, in order. One step alone has none."""
    record = Manifest(out).record(_RECORD)
    names = record.facts.get("steps", ()) if record else ()
    return {name: out / name for name in names if is_step_name(name)}


def top_folder(folder: Path) -> Path:
    """Return the folder that a run was given, from that or from one of its steps' folders."""
    return folder.parent if folder in step_folders(folder.parent).values() else folder


def folders_for(chain: Chain, out: Path) -> dict[str, Path]:
    """Return where each step's results go."""
    return {name: out / name if len(chain) > 1 else out for name in chain.names}


def check_layout(chain: Chain, out: Path) -> None:
    """Refuse to mix the two layouts, which would have to share one summary and one recipe."""
    if len(chain) == 1 and (names := list(step_folders(out))):
        held = f"the steps {', '.join(names)}, and this recipe has only one"
    elif len(chain) > 1 and any(provenances(Manifest(out))):
        held = "one step, and this recipe has several"
    else:
        return
    raise InputError(f"{out} holds results of {held}. Choose another folder for the results.")


def publish_steps(chain: Chain, out: Path) -> list[str]:
    """Note the steps of a run. Return notes on those of the last run that it does not have."""
    dropped = [name for name in step_folders(out) if name not in chain.names]
    Manifest(out).publish(_RECORD, "", {}, {"steps": chain.names})
    return [f"The recipe has no step {name}. {name}/ stays, but is not used." for name in dropped]
