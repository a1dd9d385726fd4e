"""Does in threads what Lambda's event sources do on AWS. Any process that has a folder open may do its work."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from filelock import FileLock, Timeout

from memline.domain.errors import MemlineError
from memline.ports.queue import Delivery, Lane
from memline.service.agents.loop import NoModelHereError
from memline.service.events.consume import consume_event, consume_job
from memline.service.jobs import WEBHOOKS_AT_ONCE
from memline.service.layout import Kind
from memline.service.reporting import log_failure
from memline.service.upkeep.sweep import sweep
from memline.wiring.embedded import Folder

_POLL_SECONDS = 0.25
"""How soon another process's writes are noticed."""

_GATHER_SECONDS = 0.01
"""Lets a run of single writes be indexed together."""

_AGENTS_AT_ONCE = WEBHOOKS_AT_ONCE + 16
_LAST_WAIT_SECONDS = 2
"""For a model, when the folder is being closed. The next opener asks it again."""

_TIDY_SECONDS = 60
_SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)


class Workers:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._stopping = threading.Event()
        self._next_tidy = 0.0
        folder.queue.waiting["jobs"] = folder.store.work_waiting
        self._lanes = {
            "events": (self.handle_events, folder.queue.waiting["events"]),
            "documents": (self.handle_documents, folder.queue.waiting["documents"]),
            "agents": (self.handle_agents, folder.queue.waiting["agents"]),
            "upkeep": (self.handle_upkeep, folder.store.work_waiting),
        }
        self._threads = [
            threading.Thread(target=self._loop, args=(name, *lane), name=f"memline-{name}", daemon=True)
            for name, lane in self._lanes.items()
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Finish the piece of work in hand. The next opener resumes the rest."""
        self._stopping.set()
        for _, wake in self._lanes.values():
            wake.set()
        for thread in self._threads:
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join()

    def handle_events(self) -> bool:
        return self._deliver("events", partial(consume_event, self._folder.ports))

    def handle_documents(self) -> bool:
        return self._deliver("documents", partial(consume_job, self._folder.ports, should_stop=self._stopping.is_set))

    def handle_agents(self) -> bool:
        """These jobs wait for models and webhooks, so several run at once. Return when none is left."""
        queue, wake = self._folder.queue, self._folder.queue.waiting["agents"]
        consume = partial(consume_job, self._folder.ports, should_stop=self._stopping.is_set)
        running: dict[str, threading.Thread] = {}
        finished: SimpleQueue[str] = SimpleQueue()
        worked = False

        def run(delivery: Delivery) -> None:
            try:
                self._hand_over(delivery, consume)
            except MemlineError as error:
                log_failure(logger, "Background work failed", error)
                self._stopping.wait(1)
            finally:
                finished.put(delivery.id)
                wake.set()

        try:
            while not self._stopping.is_set():
                wake.clear()
                while not finished.empty():
                    del running[finished.get()]
                for delivery in queue.receive("agents", _AGENTS_AT_ONCE):
                    if delivery.id not in running and len(running) < _AGENTS_AT_ONCE:
                        running[delivery.id], worked = threading.Thread(target=run, args=[delivery], daemon=True), True
                        running[delivery.id].start()
                if not running:
                    break
                wake.wait(_POLL_SECONDS)
        finally:
            give_up = time.monotonic() + _LAST_WAIT_SECONDS
            for thread in running.values():
                thread.join(max(give_up - time.monotonic(), 0))
        return worked

    def handle_upkeep(self) -> bool:
        """Indexing and erasing share a thread, so nothing is indexed into a space after its receipt."""
        ports, give_way = self._folder.ports, time.monotonic() + _SWEEP_SECONDS
        worked = self._deliver("jobs", partial(consume_job, ports, should_stop=self._stopping.is_set))
        swept = sweep(ports, should_stop=lambda: self._stopping.is_set() or time.monotonic() > give_way)
        worked |= Kind.MARK in swept  # Other work wakes this thread by itself, and what keeps failing must not spin it.
        if not self._stopping.is_set() and time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
            ports.store.tidy(ports.clock.now())
        return worked

    def _deliver(self, lane: Lane, consume: Callable[[Delivery], None]) -> bool:
        deliveries = self._folder.queue.receive(lane)
        for delivery in deliveries:
            self._hand_over(delivery, consume)
        return bool(deliveries)

    def _hand_over(self, delivery: Delivery, consume: Callable[[Delivery], None]) -> None:
        try:
            consume(delivery)
        except Exception as error:  # noqa: BLE001 - it is delivered again, as SQS would
            if not isinstance(error, NoModelHereError):
                log_failure(logger, "A message will be delivered again", error)
            self._folder.queue.postpone(delivery)
        else:
            self._folder.queue.acknowledge(delivery)

    def _loop(self, name: str, handle: Callable[[], bool], wake: threading.Event) -> None:
        lock = FileLock(self._folder.database.folder / f"{name}.lock")
        while not self._stopping.is_set():
            wake.clear()
            worked = False
            try:
                with lock.acquire(blocking=False):
                    worked = handle()
            except Timeout:
                pass  # Another process is at it.
            except Exception as error:  # noqa: BLE001 - the work is still due, and is tried again
                log_failure(logger, "Background work failed", error)
                self._stopping.wait(1)
            if not worked:
                wake.wait(_POLL_SECONDS)
            if name == "upkeep":
                self._stopping.wait(_GATHER_SECONDS)
