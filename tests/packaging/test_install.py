"""Installs into an empty environment outside the checkout."""

import os
import shutil
import sys

import pytest

from infra.stack.processes import ROOT, run

pytestmark = pytest.mark.slow

UV = ROOT / ".tools/uv/bin/uv"


def a_wheel(folder):
    run([UV, "build", "--wheel", "--out-dir", folder, ROOT])
    return next(folder.glob("*.whl"))


def a_git_url(folder):
    for name in run(["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Test"]):
        run(["git", *command], cwd=folder)
    return f"git+{folder.as_uri()}"


def console_files(package):
    found = [*package.glob("console/**/*.*"), *package.glob("cli/samples/*.*")]
    return {path.relative_to(package) for path in found}


@pytest.mark.parametrize("source", [a_wheel, a_git_url])
def test_an_install_runs_the_demo(tmp_path, source):
    run([UV, "venv", "--python", sys.executable, tmp_path / "venv"])
    run([UV, "pip", "install", "--python", tmp_path / "venv", source(tmp_path / "source")], cwd=tmp_path)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    before, after = run([tmp_path / "venv/bin/memline", "demo"], cwd=tmp_path, env=environment).split("3. Forget")

    assert all(fact in before for fact in ("peanuts", "aisle", "4417"))
    assert before.index("Leeds") < before.index("Porto")
    assert "Forgot 2 memories" in after
    assert "4417" not in after
    (installed,) = tmp_path.glob("venv/lib/*/site-packages/memline")
    assert console_files(installed) == console_files(ROOT / "layers/shared/memline") != set()
