"""A store that shows part of a commit, as DynamoDB does while a transaction lands."""

from memline.ports.store import Delete, Key, Put
from memline.service.storage.keys import prefix_of
from tests.support.faults import Wrapper


class HalfCommits(Wrapper):
    """Reads show some items as they were before a commit. Conditions are judged on the real ones, as on AWS."""

    def __init__(self, real):
        super().__init__(real)
        self._chosen, self._before, self._reads_left = None, {}, 0
        self.has_lagged = False

    def lag(self, *kinds, reads=3, when=lambda writes: True, only=Put | Delete):
        """Of the next such commit that writes these kinds, keep those items from the next `reads` reads of them."""
        self._chosen, self._reads_left = (kinds, when, only), reads

    def commit(self, writes):
        late = []
        if self._chosen:
            kinds, when, only = self._chosen
            late = [w.key for w in writes if when(writes) and isinstance(w, only) and prefix_of(w.key) in kinds]
        before = self.real.get(late)
        revisions = self.real.commit(writes)
        if late:
            self._chosen, self._before = None, {key: before.get(key) for key in late}
        return revisions

    def _as_before(self, items, covers):
        late = {key: item for key, item in self._before.items() if covers(key)}
        if not late or self._reads_left == 0:
            return items
        self._reads_left, self.has_lagged = self._reads_left - 1, True
        return {key: item for key, item in (items | late).items() if item}

    def get(self, keys):
        keys = set(keys)
        return self._as_before(self.real.get(keys), keys.__contains__)

    def scan(self, partition, *, after=None, before=None, descending=False, page=100):
        def covers(key: Key):
            return key.partition == partition and (after or "") < key.sort and (not before or key.sort < before)

        found = {item.key: item for item in self.real.scan(partition, after=after, before=before)}
        items = self._as_before(found, covers)
        return (items[key] for key in sorted(items, reverse=descending))
