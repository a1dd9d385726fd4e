"""`make bench-start`: from starting the interpreter until each built function asks for its first event."""

import os
import secrets
import statistics
import tempfile
import time
from pathlib import Path

import click

from infra.build.artefacts import RUNTIME_PYTHON
from infra.build.package import BUILD
from infra.stack.emulator import ministack
from infra.stack.processes import OFFLINE, run
from infra.stack.runtime import built_function
from infra.stack.template import Deployment

_LOAD_MODEL = """
import sys, time
from memline.adapters.embedders.onnx import default_embedder
started = time.process_time()
default_embedder(sys.argv[1], 1).embed(["tea"], "query")
import memline.adapters.aws.index
print(time.process_time() - started)
"""


def _children_seconds() -> float:
    return os.times().children_user + os.times().children_system


@click.command()
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
def main(runs: int) -> None:
    """Print medians. Processor time leaves out the wait for the emulator, and for whatever else the machine does."""
    with ministack() as endpoint, tempfile.TemporaryDirectory() as logs:
        os.environ.update(OFFLINE, AWS_ENDPOINT_URL=endpoint)
        deployment = Deployment(f"memline-{secrets.token_hex(4)}", "http://127.0.0.1:1")
        for function in deployment.functions():
            elapsed, busy = [], []
            for _ in range(runs):
                before, started = _children_seconds(), time.monotonic()
                with built_function(BUILD, Path(logs), function.name, deployment.environment):
                    elapsed.append(time.monotonic() - started)
                busy.append(_children_seconds() - before)
            click.echo(
                f"{function.name:8} {statistics.median(busy):.2f} s of processor, {statistics.median(elapsed):.2f} s"
            )
    layers = OFFLINE | {"PYTHONPATH": f"{BUILD}/SharedLayer/python:{BUILD}/ModelLayer/python"}
    command = [str(RUNTIME_PYTHON), "-SB", "-c", _LOAD_MODEL, str(BUILD / "ModelLayer/model")]
    loading = statistics.median(float(run(command, env=layers)) for _ in range(runs))
    click.echo(f"The first query or indexing adds {loading:.2f} s of processor, for the model and OpenSearch's client.")


if __name__ == "__main__":
    main()
