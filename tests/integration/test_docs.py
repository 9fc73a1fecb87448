import re
import runpy
import shlex
from pathlib import Path

import pytest

from unshortcut.cli.main import commands
from unshortcut.perturbations.rewriting.styles import Styles

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def run_python_blocks(page):
    """A page's blocks run in order, in one namespace."""
    names = {}
    exec("".join(read_code_blocks(page, "python")), names)
    return names


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != TUTORIAL and read_code_blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_python_examples_run(page, posts, tmp_path, monkeypatch):
    posts[:60].to_csv(tmp_path / "posts.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert run_python_blocks(page).keys() - {"__builtins__"}


def test_the_tutorial_runs(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_python_blocks(TUTORIAL)
    assert names["result"].summary["data"]["rows"] == names["candidate"].summary["sampling"]["model_rows"]


def test_shell_examples_use_real_commands_and_flags():
    lines = [
        line.strip()
        for page in PAGES
        for block in read_code_blocks(page, "(?:sh|yaml)")
        for line in block.replace("\\\n", " ").splitlines()
        if line.strip().startswith("unshortcut ")
    ]
    assert len(lines) > 10
    for line in lines:
        _, name, *arguments = shlex.split(line, comments=True)
        commands.commands[name].make_context(name, arguments)


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))
    assert script["REFERENCE_PATH"].read_text(encoding="utf-8") == script["build_reference"]()


def test_the_prompts_example_loads(tmp_path):
    (tmp_path / "own.toml").write_text(read_code_blocks(ROOT / "docs" / "servers.md", "toml")[0])
    assert Styles.load(tmp_path / "own.toml").attacks["era"] == ["victorian", "informal"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
