"""Runs `sam build`, and checks that Lambda would take the result."""

import json
import os
from pathlib import Path

from infra.build.artefacts import ARCHITECTURE_VARIABLE
from infra.stack.processes import OFFLINE, ROOT, CannotStartError, run
from infra.stack.template import resources_of, template

SAM = ROOT / "infra/sam"
BUILD = ROOT / ".aws-sam/build"
LIMIT_BYTES = 250_000_000
"""For a function with its layers, unzipped. Lambda's own limit is 250 MiB, so this has 5% to spare."""


def build(architecture: str, folder: Path = BUILD) -> dict[str, int]:
    """Build into the folder, and return each function's size with its layers."""
    environment = (
        os.environ
        | OFFLINE
        | {ARCHITECTURE_VARIABLE: architecture, "PYTHONPATH": str(ROOT), "UV_COMPILE_BYTECODE": "0"}
    )
    options = ["--parallel", "--no-cached", "--build-dir", folder, "--cache-dir", folder.parent / "cache"]
    run([SAM, "build", *options], cwd=ROOT, env=environment)  # type: ignore[list-item]
    _allow_only(architecture, folder / "template.yaml")
    return checked_sizes(folder)


def _allow_only(architecture: str, built: Path) -> None:
    """Code for one processor must not be deployed as the other's."""
    document = json.loads(json.dumps(template(built)))
    document["Parameters"]["Architecture"] |= {"Default": architecture, "AllowedValues": [architecture]}
    built.write_text(json.dumps(document, indent=1))


def parts(function: str, folder: Path) -> list[Path]:
    """Return the folders of a built function and of its layers."""
    own = resources_of("AWS::Serverless::Function")[function].get("Layers", [])
    layers = [layer["Ref"] for layer in template()["Globals"]["Function"]["Layers"] + own]
    return [folder / name for name in (function, *layers)]


def checked_sizes(folder: Path) -> dict[str, int]:
    sizes = {
        function: sum(path.stat().st_size for part in parts(function, folder) for path in part.rglob("*"))
        for function in resources_of("AWS::Serverless::Function")
    }
    for function, size in sizes.items():
        if size > LIMIT_BYTES:
            raise CannotStartError(f"{function} has {size:,} bytes with its layers, and Lambda takes {LIMIT_BYTES:,}")
    return sizes
