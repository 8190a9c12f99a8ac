"""The notebooks and the examples in the manual run."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import workbench as wb

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
ANSWER = re.compile(r"<details>.*?```python\n(.*?)```", re.DOTALL)
MARKING = re.compile(r"^wb\.mark\(.*\)$", re.MULTILINE)


def run(notebook, folder):
    NotebookClient(
        notebook,
        kernel_name="python3",
        resources={"metadata": {"path": folder}},
        coalesce_streams=True,
    ).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_and_its_answers_pass_its_marking(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert '"image/png"' in path.read_text(encoding="utf-8")
    assert path.stat().st_size < 250_000
    cells, answers = [], 0
    for cell in notebook.cells:
        cells.append(cell)
        if answer := ANSWER.search(cell.source):
            marking = MARKING.search(cells[-2].source)[0]
            cells.append(nbformat.v4.new_code_cell(answer[1] + marking))
            answers += 1
    notebook.cells = cells
    outputs = run(notebook, tmp_path)
    assert answers >= 2
    assert sum(output.get("text") == "Right.\n" for output in outputs) == answers
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []


@pytest.mark.parametrize(
    "path", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.stem
)
def test_examples_run(path, tmp_path):
    examples = EXAMPLE.findall(path.read_text(encoding="utf-8"))
    outputs = run(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, examples))), tmp_path
    )
    assert [output for output in outputs if output.output_type == "error"] == []


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    names = {
        *wb.__all__,
        *wb.plots.__all__,
        *wb.basis.__all__,
        *wb.priors.__all__,
        *wb.datasets.__all__,
    }
    assert [name for name in sorted(names) if not re.search(rf"[`.]{name}\b", page)] == []


def test_progress_shows_in_jupyter_and_is_then_cleared(tmp_path):
    program = """
import time
from IPython import display
from workbench import progress
shown, real = [], display.display
display.display = lambda bundle, **options: shown.append(bundle) or real(bundle, **options)
with progress.stage("Working"):
    time.sleep(2)
print(shown[0]["text/plain"][:7])
"""
    line, printed = run(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(program)]), tmp_path
    )
    assert (line.data, printed.text) == ({}, "Working\n")
