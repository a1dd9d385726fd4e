import os
import re
import subprocess
import sys

import pytest

from infra.stack.processes import ROOT
from tests.support.chat import scripted_model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_python_runs_and_prints_what_it_says(page, tmp_path):
    code = "\n".join(python_blocks(page))

    with scripted_model() as model:
        environment = os.environ | {"MEMLINE_CHAT_MODEL": model.setting}
        command = [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    assert (done.returncode, done.stderr) == (0, "")
    assert set(re.findall(r"print\(.*\)  # (.*)", code)) <= set(done.stdout.splitlines())


def test_every_link_leads_to_a_file_and_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / name if name else page).read_text(errors="replace")  # It may be a picture.
            headings = [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.M)
            ]
            assert not anchor or anchor in headings, (page.name, name, anchor)


def test_the_guides_example_is_the_code_that_the_guide_shows():
    _docstring, *example = (ROOT / "examples/assistant.py").read_text().splitlines()
    shown = "".join(python_blocks(ROOT / "docs/guide.md")).splitlines()

    assert list(filter(None, example)) == list(filter(None, shown))
