"""A program that opens the folder, forks, and closes its client while its children write."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import memline
from infra.chaos.caller import Caller
from infra.chaos.clock import SharedClock
from infra.chaos.memories import Memories
from infra.chaos.model import UNEXPECTED
from infra.stack.processes import ROOT

_EACH = 8
_PATIENCE_SECONDS = 120


def fork_and_write(folder: Path, environment: dict[str, str], caller: Caller, memories: Memories) -> None:
    """Run the program on the caller's own space, and expect what it has had acknowledged."""
    own = memories.spaces[caller.name]
    new = memories.new_memories(dict(caller.random.sample(sorted(own.items()), 3 * _EACH)))
    shares = [new[first : first + _EACH] for first in range(0, len(new), _EACH)]
    command = [sys.executable, "-m", __name__, str(folder), caller.tenant, caller.name]
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdin=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True
    ) as program:
        try:
            _, errors = program.communicate(json.dumps(shares).encode(), _PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(program.pid, signal.SIGKILL)
            errors = b"it was stuck"
    if program.returncode:
        caller.verdict.found(UNEXPECTED, f"a program that forks failed: {errors.decode()[-500:]}")
    for share in shares:
        for memory in share:
            memories.written(own[memory["id"]], memory)
        memories.forgotten(own[share[0]["id"]])


def _write(client: memline.Client, space: str, share: list[dict[str, Any]]) -> None:
    for memory in share:
        client.add(space, memory)
    client.forget(space, [share[0]["id"]])
    client.query(space, "green tea")


def main(folder: Path, tenant: str, space: str, shares: list[list[dict[str, Any]]]) -> int:
    SharedClock(folder).stand_in_for_the_system()
    client = memline.connect(folder / "data", tenant=tenant)
    _write(client, space, shares[0])

    def with_inherited_client(closed: Event) -> None:
        closed.wait()
        _write(client, space, shares[1])  # It ends without closing, as the worker of a pool does.

    def with_own_client(closed: Event) -> None:
        with memline.connect(folder / "data", tenant=tenant) as own:
            closed.wait()
            _write(own, space, shares[2])

    forking = multiprocessing.get_context("fork")
    closed = forking.Event()
    children = [forking.Process(target=work, args=[closed]) for work in (with_inherited_client, with_own_client)]
    for child in children:
        child.start()
    client.close()
    closed.set()
    for child in children:
        child.join()
    return 1 if any(child.exitcode for child in children) else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], json.load(sys.stdin)))
