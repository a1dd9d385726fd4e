"""One run. The seed fixes what clients and faults draw; how threads interleave is up to the machine."""

import os
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import httpx

from infra.chaos.actor import Actor
from infra.chaos.caller import Caller, Trial
from infra.chaos.chat import ScriptedChat, served
from infra.chaos.clock import HOUR, SKEW_SECONDS, SharedClock
from infra.chaos.forks import fork_and_write
from infra.chaos.guards import GUARDS
from infra.chaos.inspection import compare_index, search_storage
from infra.chaos.model import KEPT, OUT_OF_STEP, UNEXPECTED, Verdict
from infra.chaos.node import Node
from infra.chaos.targets import TARGETS, Process
from infra.stack.processes import OFFLINE, free_port
from memline.domain.errors import UnavailableError
from memline.ports import Ports
from memline.service.access import create_key
from memline.service.indexing.rebuild import continue_rebuild, start_rebuild

_TENANTS, _ACTORS_EACH = ("tenant-0", "tenant-1"), 4
_CLOCK_STEPS = {0.3: -HOUR, 0.5: HOUR, 0.65: HOUR, 0.8: -HOUR}
"""By the share of the operations that are done."""
_SETTLING_SECONDS, _SETTLING_SECONDS_WITHOUT_A_GUARD = 180, 2
"""How long background work may take at the end, for the index and again for the storage."""
_FEWEST_OPERATIONS = 100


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
    with ExitStack() as stack:
        running = _Run(plan, stack)
        running.operate()
        return running.inspect()


class _Run:
    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        self._plan, self._verdict, self._faults = plan, Verdict(), Counter[str]()
        self._folder = folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memline-chaos-")))
        self._clock, self._in_folder = SharedClock(folder), plan.backend == "embedded"
        chat, port, skew = ScriptedChat(self._verdict), free_port(), 0 if self._in_folder else SKEW_SECONDS
        self._environment = os.environ | OFFLINE | {"MEMLINE_CHAT_MODEL": stack.enter_context(served(chat))}
        trial = Trial(plan.seed, self._verdict, self._clock, skew, time.monotonic() + plan.seconds)
        url = f"http://127.0.0.1:{port}"
        clients = {t: stack.enter_context(httpx.Client(base_url=url, timeout=40, trust_env=False)) for t in _TENANTS}
        names = [f"actor{number}" for number in range(_ACTORS_EACH)]
        self._actors = [Actor(Caller(http, t, name, trial), chat) for t, http in clients.items() for name in names]
        self._forker = Actor(Caller(clients[_TENANTS[0]], _TENANTS[0], "forks", trial), chat)
        self._forking = threading.Lock()
        if self._in_folder and plan.kills:  # First alone: another process that has the folder open can hide a loss.
            self._fork()
        self._target = target = stack.enter_context(TARGETS[plan.backend](folder, self._clock))
        for tenant, http in clients.items():
            http.headers["Authorization"] = f"Bearer {create_key(target.ports.store, target.ports.clock.now(), tenant)}"
        environment = self._environment | target.environment
        environment["MEMLINE_CHAT_MODEL"] = self._environment["MEMLINE_CHAT_MODEL"]
        self._processes = {}
        for role in ("server", "workers") if plan.kills or target.functions else ("server",):
            node = Node(role, f"{plan.seed} {role}", str(folder), port, plan.without, target.functions)
            self._processes[role] = stack.enter_context(closing(Process(node, environment)))

    def operate(self) -> None:
        actors, moments = self._actors, self._moments()
        share = -(-self._plan.operations // len(actors))
        with ThreadPoolExecutor(len(actors) + len(moments)) as pool:
            futures = [pool.submit(self._live, actor, share) for actor in actors]
            while wait(futures, 0.02).not_done:
                if moments and self._verdict.operations.total() >= moments[0][0] * self._plan.operations:
                    _, fault, strike = moments.pop(0)
                    self._faults[fault] += 1
                    futures.append(pool.submit(strike))
                self._keep_alive()
            futures += [pool.submit(actor.finish) for actor in (*actors, self._forker)]
            while wait(futures, 0.1).not_done:
                self._keep_alive()
        for error in filter(None, map(Future.exception, futures)):
            self._verdict.found(UNEXPECTED, repr(error))

    def _live(self, actor: Actor, operations: int) -> None:
        for _ in range(operations):
            if self._has_failed_as_it_should():
                return
            actor.act()

    def _has_failed_as_it_should(self) -> bool:
        """Without a guard, the clients stop once its counts have risen, but for those that are taken at the end."""
        if self._plan.without is None or self._verdict.operations.total() < _FEWEST_OPERATIONS:
            return False
        return all(self._verdict.findings[count] for count in set(GUARDS[self._plan.without]) - {KEPT, OUT_OF_STEP})

    def _keep_alive(self) -> None:
        for process in self._processes.values():
            process.keep_alive()

    def _moments(self) -> list[tuple[float, str, Callable[[], None]]]:
        """Return each fault that strikes from outside, after which share of the operations."""
        plan, target, dice = self._plan, self._target, random.Random(self._plan.seed)
        moments: list[tuple[float, str, Callable[[], None]]] = []
        for number in range(plan.kills):
            role, share = ("server", "workers")[number % 2], (number + dice.uniform(0.2, 0.8)) / plan.kills
            moments.append((share, f"{role} killed", self._processes[role].close))
            if self._in_folder and role == "server":
                moments.append((share + 0.5 / plan.kills, "program forked", self._fork))
        if plan.kills:
            moments.append((0.75, "index rebuilt", partial(_rebuild, target.ports)))
        if target.restart_opensearch:
            moments.append((1 / 3, "OpenSearch restarted", target.restart_opensearch))
        for share, seconds in _CLOCK_STEPS.items() if self._in_folder else ():
            moments.append(
                (share, f"clock set {'back' if seconds < 0 else 'forward'}", partial(self._clock.step, seconds))
            )
        return sorted(moments, key=lambda moment: moment[0])

    def _fork(self) -> None:
        with self._forking:
            fork_and_write(self._folder, self._environment, self._forker.caller, self._forker.memories)

    def inspect(self) -> tuple[Verdict, Counter[str]]:
        actors, seconds = (
            (*self._actors, self._forker),
            _SETTLING_SECONDS_WITHOUT_A_GUARD if self._plan.without else _SETTLING_SECONDS,
        )
        spaces = {(actor.caller.tenant, space) for actor in actors for space in actor.memories.spaces}
        compare_index(self._target, spaces, self._verdict, seconds)
        overwritten = [text for actor in actors for text in actor.memories.overwritten()] if self._in_folder else []
        search_storage(self._target, self._clock, self._verdict, " ".join(overwritten), seconds)
        self._verdict.log = (self._folder / "log").read_text(errors="replace")
        return self._verdict, self._faults + Counter((self._folder / "faults").read_text().splitlines())


def _rebuild(ports: Ports) -> None:
    for _ in range(180):
        with suppress(UnavailableError):  # OpenSearch may still be starting.
            start_rebuild(ports)
            continue_rebuild(ports)
            return
        time.sleep(1)
    raise TimeoutError("the index could not be rebuilt")
