"""One run. The seed fixes what clients and faults draw; how threads interleave is up to the machine."""

import random
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from infra.chaos.actor import Actor
from infra.chaos.model import OUT_OF_STEP, UNEXPECTED, Verdict
from infra.chaos.node import Node
from infra.chaos.targets import TARGETS, Process, Target
from infra.stack.processes import free_port
from memline.domain.errors import UnavailableError
from memline.domain.time import Clock
from memline.ports import Ports
from memline.service.access import create_key
from memline.service.layout import Kind
from memline.service.memories.records import load_records, walk
from memline.service.spaces import find_space
from memline.service.upkeep.reindex import continue_rebuild, start_rebuild

_TENANTS, _ACTORS_EACH = 2, 4


@dataclass(frozen=True)
class Plan:
    backend: str
    operations: int
    seed: int = 1
    kills: int = 2
    """Of the server and of the workers, in turns."""
    without: str | None = None
    seconds: int = 600


def run(plan: Plan) -> tuple[Verdict, Counter[str]]:
    """Return the verdict, and how often each fault struck."""
    verdict, faults, give_up = Verdict(), Counter[str](), time.monotonic() + plan.seconds
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memline-chaos-")))
        target, port = stack.enter_context(TARGETS[plan.backend](folder)), free_port()
        processes = {}
        for role in ("server", "workers") if plan.kills or target.functions else ("server",):
            node = Node(role, f"{plan.seed} {role}", str(folder), port, plan.without, target.functions)
            processes[role] = stack.enter_context(closing(Process(node, target.environment)))
        actors = []
        for tenant in (f"tenant-{number}" for number in range(_TENANTS)):
            headers = {"Authorization": f"Bearer {create_key(target.ports.store, Clock().now(), tenant)}"}
            http = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=40, trust_env=False)
            stack.enter_context(http)
            actors += [Actor(http, tenant, f"actor{n}", plan.seed, verdict, give_up) for n in range(_ACTORS_EACH)]
        pool = stack.enter_context(ThreadPoolExecutor(len(actors) + 2))
        moments, everyone_done = _moments(plan, target), threading.Barrier(len(actors))
        futures = [pool.submit(_live, actor, -(-plan.operations // len(actors)), everyone_done) for actor in actors]
        while wait(futures, 0.02).not_done:
            if moments and verdict.operations.total() >= moments[0][0]:
                faults[victim := moments.pop(0)[1]] += 1
                futures += _strike(victim, processes, target, pool)
            for process in processes.values():
                process.keep_alive()
        for error in filter(None, map(Future.exception, futures)):
            verdict.found(UNEXPECTED, repr(error))
        _compare_index(target, actors, verdict, give_up)
        faults.update((folder / "faults").read_text().splitlines())
    return verdict, faults


def _live(actor: Actor, operations: int, everyone_done: threading.Barrier) -> None:
    try:
        for _ in range(operations):
            actor.attempt(actor.act)
    finally:
        everyone_done.wait()
    actor.attempt(actor.finish)


def _moments(plan: Plan, target: Target) -> list[tuple[int, str]]:
    """Return after how many operations each process is struck."""
    dice = random.Random(plan.seed)
    victims = [f"{('server', 'workers')[number % 2]} killed" for number in range(plan.kills)]
    moments = [(int(plan.operations * (n + dice.uniform(0.2, 0.8)) / len(victims)), v) for n, v in enumerate(victims)]
    moments += [(plan.operations * 3 // 4, "index rebuilt")] * bool(plan.kills)
    return sorted(moments + [(plan.operations // 3, "OpenSearch restarted")] * bool(target.restart_opensearch))


def _strike(victim: str, processes: dict[str, Process], target: Target, pool: ThreadPoolExecutor) -> list[Future[None]]:
    if process := processes.get(victim.split()[0]):
        process.close()
        return []
    if victim == "index rebuilt":
        return [pool.submit(_rebuild, target.ports)]
    assert target.restart_opensearch
    return [pool.submit(target.restart_opensearch)]


def _rebuild(ports: Ports) -> None:
    for _ in range(180):
        with suppress(UnavailableError):  # OpenSearch may still be starting.
            start_rebuild(ports)
            continue_rebuild(ports)
            return
        time.sleep(1)
    raise TimeoutError("the index could not be rebuilt")


def _compare_index(target: Target, actors: list[Actor], verdict: Verdict, give_up: float) -> None:
    store, stored = target.ports.store, dict[str, int]()
    for tenant, name in {(actor.tenant, name) for actor in actors for name in actor.spaces}:
        scope = find_space(store, tenant, name).scope
        pending = partial(store.count, scope.partition(Kind.MARK))
        while pending() and time.monotonic() < give_up:
            time.sleep(0.2)
        if left := pending() + store.count(scope.partition(Kind.FAILURE)):
            verdict.found(OUT_OF_STEP, f"{left} memories of {tenant}/{name} are still pending, or have failed")
        records = load_records(store, scope, [ref for _, ref in walk(store, scope, "created_at", None, 500)])
        stored |= {record.ref: record.serial for record in records}
    # A write that raced an erase leaves an entry for a job to remove.
    patience = time.monotonic() + (15 if target.functions else 0)
    while (indexed := target.indexed()) != stored and time.monotonic() < patience:
        time.sleep(0.5)
    for ref in stored.keys() | indexed.keys():
        if stored.get(ref) != indexed.get(ref):
            verdict.found(OUT_OF_STEP, f"{ref} is {stored.get(ref)} in the store and {indexed.get(ref)} in the index")
    verdict.compared = len(stored)
