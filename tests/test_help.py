"""Every public name has a real signature, a short numpydoc page and an example that works."""

import doctest
import inspect
import pydoc
import re
from pathlib import Path

import jedi
import pytest

import napari_fuzzyseg as fs
from napari_fuzzyseg.methods.registry import all_methods

every_name = pytest.mark.parametrize("name", fs.__all__)
METHODS = [method.__name__ for method in all_methods().values()]
MOST_LINES = 130


def sections(name):
    pieces = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(getattr(fs, name)), flags=re.M)
    return {"Summary": pieces[0], **dict(zip(pieces[1::2], pieces[2::2], strict=True))}


def parameters(name):
    return inspect.signature(getattr(fs, name)).parameters


def described(section):
    """Return the names of the entries that have an indented description."""
    entries = re.findall(r"^(\w+(?:, \w+)*)(?: :.*)?\n +\S", section, flags=re.M)
    return {name for entry in entries for name in entry.split(", ")}


@every_name
def test_the_signature_names_and_annotates_every_parameter(name):
    for parameter in parameters(name).values():
        assert parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        assert parameter.annotation is not parameter.empty
        assert "Annotated" not in str(parameter)


@every_name
def test_an_editor_sees_the_same_parameters_without_running_the_code(name):
    project = jedi.Project(Path(fs.__file__).parents[1])
    code = f"import napari_fuzzyseg as fs\nfs.{name}("
    script = jedi.Script(code, project=project, environment=jedi.InterpreterEnvironment())
    (seen,) = script.get_signatures()
    assert {parameter.name for parameter in seen.params} == set(parameters(name))


@every_name
def test_the_parameters_and_no_others_are_described(name):
    found = sections(name)
    documented = described(found.get("Parameters", ""))
    attributes = described(found.get("Attributes", ""))  # of a class that users are handed
    assert documented <= set(parameters(name)) <= documented | attributes


@every_name
def test_the_docstring_has_the_sections_that_fit(name):
    public, needed = getattr(fs, name), ["Summary", "Examples"]
    if name in METHODS:
        needed += ["Parameters", "Returns", "References"]
    elif inspect.isfunction(public) and public.__annotations__["return"] not in (None, "None"):
        needed += ["Returns"]
    assert [title for title in needed if not sections(name).get(title, "").strip()] == []


@every_name
def test_the_example_works_with_its_own_imports(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(getattr(fs, name).__doc__, {}, name, None, 0)
    report = []
    failed, tried = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert tried
    assert not failed, "".join(report)


@every_name
def test_help_is_short(name):
    page = pydoc.plain(pydoc.render_doc(getattr(fs, name)))
    assert len(page.splitlines()) <= MOST_LINES
    assert "model_dump" not in page


@pytest.mark.parametrize("name", METHODS)
def test_a_signature_holds_the_defaults_before_and_after_first_use(name):
    before = parameters(name)
    assert dict(getattr(fs, name)()) == {key: each.default for key, each in before.items()}
    assert parameters(name) == before
    assert all(each.kind is each.KEYWORD_ONLY for each in before.values())


def test_a_docstring_follows_the_declaration():
    found = sections("IFCM")
    assert (
        "alpha : float, default 0.85\n"
        "    Lower values allow more hesitation. At 1 there is none. Range: 0.5 to 1.\n"
    ) in found["Parameters"]
    assert found["Parameters"].startswith("n_classes : int or 'auto', default 'auto'\n")
    assert "maps['hesitation']" in found["Returns"]
    assert "memberships" not in sections("Otsu")["Returns"]
