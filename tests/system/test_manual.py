"""The manual's commands and examples work as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from warpfront.cli import app, execute

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
# These take minutes or need more tools. Their own tests run them; here they are only parsed.
LONG = {"synth", "board", "sweep", "verify", "prove", "mutate", "bench", "microbench", "export"}
EVERY_TIME = ("README", "tutorial", "profiling")


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"))


def commands(text):
    lines = text.replace("\\\n", " ").split("\n")
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("warpfront ")]


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses(page):
    group = typer.main.get_command(app)
    for name, *words in (each for _, text in blocks(page) for each in commands(text)):
        assert group.commands[name].make_context(name, words).args == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", PAGES[page].read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=pytest.mark.ci if page in EVERY_TIME else pytest.mark.slow)
        for page in PAGES
        if any(kind in ("sh", "python") for kind, _ in blocks(page))
    ],
)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    """A `text` block has lines that the block before it prints."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for kind, text in blocks(page):
        if (page, kind) == ("host", "cuda"):
            Path("apply.cu").write_text(text)
        elif "nvcc " in text:
            continue  # what follows needs its output
        elif kind == "text":
            printed = [line.split() for line in capsys.readouterr().out.split("\n")]
            assert all(line.split() in printed for line in text.splitlines())
        elif kind == "python" and re.match("(import|from) ", text):
            exec(text, {})
        for words in commands(text) if kind == "sh" else ():
            assert words[0] in LONG or "--port" in words or execute(words) == 0
