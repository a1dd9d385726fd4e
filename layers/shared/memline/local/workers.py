"""Does in threads what Lambda's event sources do on AWS. Any process that has a folder open may do its work."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from filelock import FileLock, Timeout

from memline.adapters.embedded.scrub import scrubs_wanted
from memline.domain.errors import MemlineError
from memline.domain.time import MINUTE, SECOND
from memline.forking import ForkAware, watch_forks
from memline.ports.queue import QueueMessage, QueueName
from memline.service.agents.loop import NoModelHereError
from memline.service.dispatch.clock_steps import bring_work_forward
from memline.service.dispatch.consume import consume_event, consume_job
from memline.service.dispatch.sweep import sweep
from memline.service.indexing.indexer import clean_index, index_removals
from memline.service.indexing.rebuild import continue_rebuild, watch_index
from memline.service.indexing.reembedding import advance_reembedding
from memline.service.reporting import log_failure
from memline.service.storage.keys import Prefix
from memline.service.webhooks.deliveries import WEBHOOKS_AT_ONCE
from memline.wiring.embedded import Folder

_POLL_SECONDS = 0.25
"""How soon another process's writes are noticed."""

_GATHER_SECONDS = 0.01
"""Lets a run of single writes be indexed together."""

_AGENTS_AT_ONCE = WEBHOOKS_AT_ONCE + 16
_LAST_WAIT_SECONDS = 2
"""How long closing the folder waits for a model's reply. The next process to open it asks the model again."""

_LAST_LOCK_WAIT_SECONDS = 10
_TIDY_SECONDS = 60
_SHORTEST_SCRUB_PAUSE_SECONDS = 5
_SCRUB_PAUSE_FACTOR = 100
"""The pause after a scrub, as a multiple of the time that it took."""
_SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)


class Workers(ForkAware):
    def __init__(self, folder: Folder) -> None:
        super().__init__()
        watch_forks()
        self._folder = folder
        self._stopping = threading.Event()
        self._next_tidy = self._next_scrub = 0.0
        self._clock_behind = 0
        self._looked_at_index = 0
        folder.queue.waiting["jobs"] = folder.store.work_waiting
        self._loops = {
            "events": (self.handle_events, folder.queue.waiting["events"]),
            "documents": (self.handle_documents, folder.queue.waiting["documents"]),
            "agents": (self.handle_agents, folder.queue.waiting["agents"]),
            "upkeep": (self.handle_upkeep, folder.store.work_waiting),
        }
        self._threads: list[threading.Thread] = []
        self._agent_jobs: dict[str, threading.Thread] = {}
        self._finished_agent_jobs: SimpleQueue[str] = SimpleQueue()
        self._switching = threading.RLock()
        self._started = False

    def start(self) -> None:
        with self._switching:
            self._started = True
            self._start_threads()

    def stop(self) -> None:
        """Finish the work that is under way, and the removal of what this process has deleted.

        The next opener resumes the rest.
        """
        with self._switching:
            self._started = False
            self._stop_threads()
        give_up = time.monotonic() + _LAST_WAIT_SECONDS
        for thread in list(self._agent_jobs.values()):
            thread.join(max(give_up - time.monotonic(), 0))
        if self._folder.store.has_shredded:
            try:
                self._finish_removals()
            except (MemlineError, OSError) as error:
                log_failure(logger, "Deleted data stays in the file until the folder is next opened", error)

    def pause_before_fork(self) -> None:
        with self._switching:
            self._stop_threads()

    def resume_after_fork(self) -> None:
        with self._switching:
            if self._started:
                self._start_threads()

    def reset_after_fork(self) -> None:
        self._switching, self._started = threading.RLock(), False

    def _start_threads(self) -> None:
        if self._threads:
            return
        self._stopping.clear()
        for name, (handle, wake) in self._loops.items():
            self._threads.append(
                threading.Thread(target=self._loop, args=(name, handle, wake), name=f"memline-{name}", daemon=True)
            )
            self._threads[-1].start()

    def _stop_threads(self) -> None:
        if not self._threads:
            return
        self._stopping.set()
        for _, wake in self._loops.values():
            wake.set()
        while self._threads:
            if (thread := self._threads.pop()) is not threading.current_thread():
                thread.join()

    def _finish_removals(self) -> None:
        ports = self._folder.ports
        with self._lock("upkeep").acquire(timeout=_LAST_LOCK_WAIT_SECONDS):
            while self._deliver("jobs", partial(consume_job, ports, should_stop=lambda: False)):
                pass
            index_removals(ports)
            index_removals(ports)  # Of the facts whose sources the first pass has met.
            clean_index(ports)
            ports.store.tidy(ports.clock.now())

    def handle_events(self) -> bool:
        return self._deliver("events", partial(consume_event, self._folder.ports))

    def handle_documents(self) -> bool:
        return self._deliver("documents", partial(consume_job, self._folder.ports, should_stop=self._stopping.is_set))

    def handle_agents(self) -> bool:
        """Run the jobs of the agents queue until none is left. They wait for models and webhooks, so several run at
        once.
        """
        queue, wake = self._folder.queue, self._folder.queue.waiting["agents"]
        running, finished, worked = self._agent_jobs, self._finished_agent_jobs, False

        def run(queue_message: QueueMessage) -> None:
            try:
                self._hand_over(
                    queue_message, partial(consume_job, self._folder.ports, should_stop=self._stopping.is_set)
                )
            except MemlineError as error:
                log_failure(logger, "Background work failed", error)
                self._stopping.wait(1)
            finally:
                finished.put(queue_message.id)
                wake.set()

        while not self._stopping.is_set():
            wake.clear()
            while not finished.empty():
                del running[finished.get()]
            for queue_message in queue.receive("agents", _AGENTS_AT_ONCE):
                if queue_message.id not in running and len(running) < _AGENTS_AT_ONCE:
                    running[queue_message.id] = threading.Thread(target=run, args=[queue_message], daemon=True)
                    worked = True
                    running[queue_message.id].start()
            if not running:
                break
            wake.wait(_POLL_SECONDS)
        return worked

    def handle_upkeep(self) -> bool:
        """Run jobs, sweep and tidy. Indexing and erasing share this thread, so nothing is indexed after a receipt."""
        self._notice_clock_steps()
        ports, give_way = self._folder.ports, time.monotonic() + _SWEEP_SECONDS
        worked = self._deliver("jobs", partial(consume_job, ports, should_stop=self._stopping.is_set))
        swept = sweep(ports, should_stop=lambda: self._stopping.is_set() or time.monotonic() > give_way)
        # Only indexing counts: other work wakes this thread by itself, and what keeps failing must not spin it.
        worked |= Prefix.OUTBOX in swept
        if not self._stopping.is_set():
            self._tidy_if_due()
            worked |= self._rebuild_a_little()
            worked |= advance_reembedding(ports)
        return worked

    def _rebuild_a_little(self) -> bool:
        """Take one step of the rebuild that an earlier release's index or a damaged one needs, if there is one."""
        ports = self._folder.ports
        if abs(ports.clock.now() - self._looked_at_index) < MINUTE:
            return False
        if needed := watch_index(ports):
            continue_rebuild(ports, should_stop=lambda: True)  # It stops after one batch.
        else:
            self._looked_at_index = ports.clock.now()
        return needed

    def _notice_clock_steps(self) -> None:
        ports = self._folder.ports
        latest_write = ports.clock.stamp()
        behind = latest_write - ports.clock.now()
        if behind > self._clock_behind + SECOND:
            self._folder.queue.end_pauses()
            bring_work_forward(ports, latest_write)
        self._clock_behind = behind

    def _tidy_if_due(self) -> None:
        ports, started = self._folder.ports, time.monotonic()
        if started >= self._next_tidy or (started >= self._next_scrub and scrubs_wanted(self._folder.database)):
            self._next_tidy = self._next_scrub = started + _TIDY_SECONDS  # These times stand if tidying fails.
            ports.store.tidy(ports.clock.now())
            pause = (time.monotonic() - started) * _SCRUB_PAUSE_FACTOR
            self._next_scrub = started + max(pause, _SHORTEST_SCRUB_PAUSE_SECONDS)

    def _lock(self, queue_name: str) -> FileLock:
        return FileLock(self._folder.database.folder / f"{queue_name}.lock")

    def _deliver(self, queue_name: QueueName, consume: Callable[[QueueMessage], None]) -> bool:
        messages = self._folder.queue.receive(queue_name)
        for queue_message in messages:
            self._hand_over(queue_message, consume)
        return bool(messages)

    def _hand_over(self, queue_message: QueueMessage, consume: Callable[[QueueMessage], None]) -> None:
        try:
            consume(queue_message)
        except Exception as error:  # noqa: BLE001 - it is delivered again, as SQS would
            if not isinstance(error, NoModelHereError):
                log_failure(logger, "A message will be delivered again", error)
            self._folder.queue.postpone(queue_message)
        else:
            self._folder.queue.acknowledge(queue_message)

    def _loop(self, name: str, handle: Callable[[], bool], wake: threading.Event) -> None:
        lock = self._lock(name)
        while not self._stopping.is_set():
            wake.clear()
            worked = False
            try:
                if name == "upkeep":
                    self._folder.index.cache.drop_unused()
                    self._folder.follow_embedder()
                with lock.acquire(blocking=False):
                    worked = handle()
            except Timeout:
                pass  # Another process is doing this work.
            except Exception as error:  # noqa: BLE001 - the work is still due, and is tried again
                log_failure(logger, "Background work failed", error)
                self._stopping.wait(1)
            if not worked:
                wake.wait(_POLL_SECONDS)
            if name == "upkeep":
                self._stopping.wait(_GATHER_SECONDS)
