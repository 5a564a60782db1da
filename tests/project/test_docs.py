"""The manual is true: its examples run, its links lead somewhere, and it quotes the code."""

import ast
import functools
import inspect
import operator
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, run_python

import gpuarr as ga

PACKAGE = Path(ga.__file__).parent  # outside ROOT when a wheel is tested
DOCS = ROOT / "docs"
README = ROOT / "README.md"
NAMES = DOCS / "reference/names.md"
MANUAL = [README, *sorted(DOCS.rglob("*.md"))]
PAGES = [*MANUAL, ROOT / "examples" / "README.md", ROOT / "tests/support/standin/README.md"]
OPTIONAL_LIBRARIES = {"dask", "matplotlib", "pandas", "scipy", "sklearn"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def read(path):
    return path.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", read(page))


def examples():
    """Each example's code, and the text of the comment that marks it, if any."""
    pattern = r"(?ms)^(?:<!-- example: ([^\n]*) -->\s+)?```python\n(.*?)^```"
    for page in MANUAL:
        for number, (mark, code) in enumerate(re.findall(pattern, read(page)), 1):
            marks = [pytest.mark.gpu, pytest.mark.standin] if mark == "needs a GPU" else []
            yield pytest.param(code, mark, marks=marks, id=f"{page.stem}-{number}")


EXAMPLES = list(examples())


@pytest.mark.parametrize(("code", "mark"), EXAMPLES)
def test_an_example_runs(code, mark, tmp_path):
    ast.parse(code)
    if mark.startswith("not run, since "):
        pytest.skip(mark)
    assert mark in ("", "needs a GPU")
    for library in OPTIONAL_LIBRARIES.intersection(re.findall(r"(?m)^(?:import|from) (\w+)", code)):
        if find_spec(library) is None:
            pytest.skip(f"needs {library}")
    # A new process, since an example may select a device or configure another library.
    program = f"""
        import os, warnings
        os.chdir({str(tmp_path)!r})
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("error", UserWarning)
        exec(compile({code!r}, "example", "exec"), {{"__name__": "__main__"}})
    """
    done = run_python(program, env={"GPUARR_SMALL": None})
    assert done.returncode == 0, code + done.stderr


def test_nearly_every_example_is_run():
    fences = sum(len(re.findall(r"``` *py", read(page))) for page in MANUAL)
    assert len(EXAMPLES) == fences > 0
    assert sum(example.values[1].startswith("not run") for example in EXAMPLES) <= 3


def links(text):
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    for heading in re.findall(r"(?m)^#+ (.*)", prose(page)):
        words = re.sub(r"\]\(.*?\)", "", heading).lower()
        yield re.sub(r"[^\w -]", "", words).replace(" ", "-")


@each_page
def test_links_lead_somewhere(page):
    for link in links(re.sub(r"`[^`]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_the_files_that_a_page_names_exist(page):
    pattern = r"`((?:benchmarks|examples|gpuarr|notebooks|src|tests|tools)/[\w./*]*\w)`"
    for path in re.findall(pattern, prose(page)):
        folder = PACKAGE.parent if path.startswith("gpuarr/") else ROOT
        assert any(folder.glob(path)), path


def test_the_index_lists_every_page():
    listed = {(DOCS / link).resolve() for link in links(read(DOCS / "README.md"))}
    wanted = {*DOCS.glob("*/*.md"), ROOT / "examples/README.md", *ROOT.glob("notebooks/*.ipynb")}
    assert wanted - listed == set()


def test_the_readme_lists_every_part():
    parts = {f"docs/README.md#{page.parent.name}" for page in DOCS.glob("*/*.md")}
    assert parts - set(links(read(README))) == set()


def test_the_tour_names_every_part_of_the_package():
    toured = re.findall(r"`gpuarr/([\w.]+)`", read(DOCS / "internals/contributing.md"))
    parts = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert parts - set(toured) == {"__init__.py"}


def figures(page):
    """The set of numbers in each row of a page's tables, for the rows that have any."""
    rows = (re.findall(r"(?<=\| )[\d.]+(?= )", line) for line in read(page).splitlines())
    return [set(row) for row in rows if row]


def test_the_readme_s_figures_are_the_scoreboard_s():
    measured = figures(DOCS / "reference/performance.md")
    quoted = figures(README)
    assert quoted
    assert [row for row in quoted if not any(row <= other for other in measured)] == []


def test_the_pages_that_the_code_names_exist():
    text = source_text() + "".join(map(read, ROOT.glob("notebooks/*.ipynb")))
    named = re.findall(r"docs/[\w/-]+\.md", text)
    assert named
    assert [path for path in named if not (ROOT / path).exists()] == []


def referenced():
    """Each name of the reference, without "ga.", and its parameters if they are shown."""
    return dict(re.findall(r"`ga\.([\w.]+)(\(.*?\))?`", read(NAMES)))


def plain_signature(function):
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("'", '"')


def test_the_reference_has_the_code_s_signatures():
    for name, parameters in referenced().items():
        value = operator.attrgetter(name)(ga)
        if parameters or inspect.isroutine(value):
            assert parameters == plain_signature(value), name


def covered():
    """The names of NumPy's that coverage.md says we have, without "ga."."""
    for section in read(DOCS / "reference/coverage.md").split("\n## ")[1:]:
        names = " ".join(re.findall(r"(?:Device|NumPy): `([^`]*)`", section)).split()
        owner = section.split()[0]
        yield from (owner, *(f"{owner}.{name}".removeprefix("numpy.") for name in names))


@pytest.mark.parametrize(
    "owner",
    "blas cuda cuda.Event cuda.Stream fft linalg pairwise random special ndarray ufunc"
    " Device ElementwiseKernel Graph RawKernel ReductionKernel profile".split(),
)
def test_every_public_member_is_listed(owner):
    value = operator.attrgetter(owner)(ga)
    names = value.__all__ if inspect.ismodule(value) else dir(value)
    public = {f"{owner}.{name}" for name in names if not name.startswith("_")}
    assert public - {*referenced(), *covered()} == set()


def test_every_public_name_is_listed():
    listed = {name.partition(".")[0] for name in (*referenced(), *covered())}
    assert {name for name in dir(ga) if not name.startswith("_")} - listed <= set(dir(np))


@functools.cache
def source_text():
    """The Python and C sources, with neighbouring string literals joined."""
    paths = [*PACKAGE.rglob("*.py"), *ROOT.glob("src/**/*.[ch]")]
    return re.sub(r'"[\s\\]+f?"', "", "\n".join(map(read, paths)))


def test_the_reference_has_every_environment_variable():
    listed = re.findall(r"`(GPUARR_\w+)`", read(NAMES))
    assert set(listed) == set(re.findall(r'"(GPUARR_\w+)"', source_text()))


def test_troubleshooting_quotes_real_messages():
    first_cells = re.findall(r"(?m)^\|([^|]*)", read(DOCS / "guide/troubleshooting.md"))
    messages = re.findall(r'"(.*?)"', " ".join(first_cells))
    assert messages
    assert [message for message in messages if message not in source_text()] == []
