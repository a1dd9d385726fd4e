"""Makes `os.fork` safe while a data folder is open.

A child process inherits memory, but neither threads nor file locks. A SQLite connection that crosses a fork believes
that it holds locks that it does not, and loses writes. A model's thread pool waits for threads that are gone. So before
a fork the workers pause, running calls finish, and connections and models are closed. Both processes reopen them on
demand.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from weakref import WeakSet


class ForkAware:
    """A base class for objects that must act on a fork. The hooks run in the order in which they stand here."""

    def __init__(self) -> None:
        with _gate.changed:
            _watchers.add(self)

    def pause_before_fork(self) -> None:
        """Stop background threads."""

    def release_before_fork(self) -> None:
        """Close what a child must not inherit. No other thread is inside `delay_forks` now."""

    def resume_after_fork(self) -> None:
        """Undo the pause, in the parent."""

    def reset_after_fork(self) -> None:
        """Drop what belonged to the parent's threads, in the child."""


class _Gate:
    """Many threads may be inside at once. A fork closes it, and waits until the others have left."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.depths: dict[int, int] = {}
        """How many nested blocks each thread is in."""
        self.closed_by: int | None = None
        self.one_fork_at_a_time = threading.Lock()


_gate = _Gate()
_watchers: WeakSet[ForkAware] = WeakSet()


@contextmanager
def delay_forks() -> Iterator[None]:
    """Make a fork by another thread wait until the block has ended."""
    gate, thread = _gate, threading.get_ident()
    with gate.changed:
        while gate.closed_by not in (None, thread) and thread not in gate.depths:
            gate.changed.wait()
        gate.depths[thread] = gate.depths.get(thread, 0) + 1
    try:
        yield
    finally:
        with gate.changed:
            gate.depths[thread] -= 1
            if not gate.depths[thread]:
                del gate.depths[thread]
                gate.changed.notify_all()


def is_delaying_forks() -> bool:
    return threading.get_ident() in _gate.depths


@cache
def watch_forks() -> None:
    """Install the hooks. Call it after importing filelock: its own hook must run later, or the workers cannot pause."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)


def _all_watchers() -> list[ForkAware]:
    with _gate.changed:
        return list(_watchers)


def _before_fork() -> None:
    thread = threading.get_ident()
    _gate.one_fork_at_a_time.acquire()
    for watcher in _all_watchers():
        watcher.pause_before_fork()
    with _gate.changed:
        _gate.closed_by = thread
        _gate.changed.wait_for(lambda: _gate.depths.keys() <= {thread})
    for watcher in _all_watchers():
        watcher.release_before_fork()


def _in_parent() -> None:
    with _gate.changed:
        _gate.closed_by = None
        _gate.changed.notify_all()
    try:
        for watcher in _all_watchers():
            watcher.resume_after_fork()
    finally:
        _gate.one_fork_at_a_time.release()


def _in_child() -> None:
    global _gate
    _gate = _Gate()
    if sys.version_info < (3, 12):
        _unlock_cached_properties()
    for watcher in _all_watchers():
        watcher.reset_after_fork()


def _unlock_cached_properties() -> None:
    """In Python 3.11 a `cached_property` has one lock for all instances, which a parent's thread may have held."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("memline.")]
    for kind in (value for module in modules for value in vars(module).values() if isinstance(value, type)):
        for attribute in vars(kind).values():
            if isinstance(attribute, cached_property):
                vars(attribute)["lock"] = threading.RLock()
