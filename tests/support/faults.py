"""The real ports, with switches that make them fail."""

import time

from memline.adapters.embedders.hashing import HashingEmbedder
from memline.domain.errors import UnavailableError
from memline.domain.time import SECOND, Clock
from memline.ports.embedder import EmbeddingRefusedError


class MovableClock(Clock):
    def __init__(self):
        self.offset, self.frozen_at = 0, None
        super().__init__(lambda: (self.frozen_at or time.time_ns() // 1000) + self.offset)

    def advance(self, seconds):
        self.offset += int(seconds * SECOND)


class Wrapper:
    def __init__(self, real):
        self.real = real

    def __getattr__(self, name):
        return getattr(self.real, name)


class FaultyStore(Wrapper):
    before_commit = after_commit = None
    unreadable = False

    def get(self, keys):
        if self.unreadable:
            raise UnavailableError("the store is switched off")
        return self.real.get(keys)

    def commit(self, writes):
        if self.before_commit:
            self.before_commit(writes)
        revisions = self.real.commit(writes)
        if self.after_commit:
            self.after_commit(writes)
        return revisions

    def fail_commit(self, number, *, after=False, touching="", error=None):
        """Fail once, just before or after the numbered commit among those that write to such a partition."""
        seen = []

        def hook(writes):
            if any(write.key.partition.startswith(touching) for write in writes):
                seen.append(writes)
                if len(seen) == number:
                    raise error or UnavailableError("the store is switched off")

        setattr(self, "after_commit" if after else "before_commit", hook)


class FaultyIndex(Wrapper):
    down = False
    before_apply = None
    searches = 0

    def _check(self):
        if self.down:
            raise UnavailableError("the index is switched off")

    def apply(self, changes):
        self._check()
        if hook := self.before_apply:
            self.before_apply = None
            hook()
        return self.real.apply(changes)

    def search(self, *arguments):
        self._check()
        self.searches += 1
        return self.real.search(*arguments)

    def matching(self, *arguments):
        self._check()
        return self.real.matching(*arguments)

    def purge(self, index_partition):
        self._check()
        self.real.purge(index_partition)


class FaultyQueue(Wrapper):
    down = False

    def send(self, *arguments, **options):
        if self.down:
            raise UnavailableError("the queue is switched off")
        self.real.send(*arguments, **options)


class FaultyEmbedder(HashingEmbedder):
    down = False
    refuses = chokes_on = None
    before_embed = None

    def __init__(self, width=384):
        super().__init__(width)
        self.embedded = []

    def embed(self, passages, purpose):
        if self.before_embed:
            self.before_embed(passages)
        if self.down or (self.chokes_on and any(self.chokes_on in passage for passage in passages)):
            raise UnavailableError("the embedder is switched off")
        if self.refuses and any(self.refuses in passage for passage in passages):
            raise EmbeddingRefusedError("the model does not like this text")
        self.embedded += passages
        return super().embed(passages, purpose)
