"""Every example in the manual runs, each page from top to bottom in an empty folder.

A block with `title=FILE` is saved as that file, a `python` block is run, and so is each line of a
`console` block. An `sh` block takes minutes or another machine, so its options are only parsed.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from bayestwin.cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def our_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.fullmatch(
            r"(?:\$ )?(?:uv run )?bayestwin ([^#>]*)(?:[#>].*?(exits \d)?)?", line
        ):
            yield found[1], int((found[2] or "0")[-1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, command):
    shutil.copytree(ROOT / "examples", "examples")
    names = {"__name__": "example"}
    for block in MarkdownIt().parse(page.read_text(encoding="utf-8")):
        language, _, title = block.info.partition(" title=")
        if title:
            Path(title).write_text(block.content, encoding="utf-8")
        elif language == "python":
            exec(compile(block.content, page.name, "exec"), names)
        elif language == "console":
            for line, code in our_commands(block.content):
                ran = command(line)
                assert ran.code == code, f"{line}\n{ran.err}\n{ran.out}"
            for line in re.findall(r"^\$ (pytest .*)", block.content, re.MULTILINE):
                subprocess.run([sys.executable, "-m", *line.split()], check=True)
        elif language == "sh":
            for line, _ in our_commands(block.content):
                name, *arguments = shlex.split(line)
                typer.main.get_command(app).commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
