"""Ways to switch a guard off from outside, to show that each count of the run can fail."""

import base64
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from infra.chaos.clock import SharedClock
from infra.chaos.faults import Dice, Wrapper
from infra.chaos.model import CROSSED, KEPT, LOST, OUT_OF_STEP, RETURNED, SENT, TWICE, UNEXPECTED
from memline.api.app import App, create_app, problem_response
from memline.domain.errors import UnavailableError
from memline.domain.time import Clock
from memline.ports import Ports
from memline.ports.index import Change
from memline.ports.store import Key, Put, Write, get_one
from memline.service.access import Access
from memline.service.storage.keys import Prefix, prefix_of
from memline.service.storage.memories import StoredRecord
from memline.service.threads.quoting import Quotable, with_quote
from memline.service.threads.references import StoredMessage

GUARDS = {
    "durability": (LOST,),
    "idempotency": (TWICE,),
    "event-time": (RETURNED,),
    "references": (RETURNED, SENT, KEPT),
    "stamps": (LOST,),
    "tenancy": (CROSSED,),
    "removal": (OUT_OF_STEP,),
    "error-codes": (UNEXPECTED,),
}
"""Each guard, and the counts that it keeps at zero."""


class _CarelessStore(Wrapper):
    def commit(self, writes: Sequence[Write]) -> dict[Key, str]:
        if {Prefix.REQUEST, Prefix.MEMORY} <= {prefix_of(w.key) for w in writes} and self.dice("commit dropped", 0.3):
            return {write.key: "dropped" for write in writes}
        revisions: dict[Key, str] = self.real.commit(writes)
        return revisions


class _HoardingIndex(Wrapper):
    def apply(self, changes: Sequence[Change]) -> Any:
        return self.real.apply([change for change in changes if change.entry])


class _CopyingStore(Wrapper):
    """Stores the text of the memories that a message refers to."""

    def commit(self, writes: Sequence[Write]) -> dict[Key, str]:
        revisions: dict[Key, str] = self.real.commit(list(map(self._with_copies, writes)))
        return revisions

    def _with_copies(self, write: Write) -> Write:
        if not (isinstance(write, Put) and prefix_of(write.key) == Prefix.LOG_ENTRY and b'"references":' in write.body):
            return write
        label, _, payload = write.body.partition(b"\n")
        stored, records = StoredMessage.of(payload), f"{Prefix.MEMORY}{write.key.partition[1:]}"
        message = stored.message
        for reference in stored.references:
            item = reference.memory and get_one(self.real, Key(records, reference.memory))
            if item and (memory := StoredRecord.model_validate_json(item.body).memory):
                message = with_quote(message, reference, Quotable.of_memory(memory))
        return replace(write, body=label + b"\n" + replace(stored, message=message, references=()).payload())


class _WallClock(Clock):
    """Orders writes by the time of day, wherever that goes."""

    def stamp(self) -> int:
        return self.now()


def weakened_clock(clock: SharedClock, without: str | None) -> Clock:
    return _WallClock(lambda: clock.nanoseconds() // 1000) if without == "stamps" else clock.for_memline()


def weakened(ports: Ports, without: str | None, dice: Dice) -> Ports:
    wrapper = {"durability": _CarelessStore, "references": _CopyingStore}.get(without or "")
    store: Any = wrapper(ports.store, dice) if wrapper else ports.store
    index: Any = _HoardingIndex(ports.index, dice) if without == "removal" else ports.index
    return replace(ports, store=store, index=index)


def weakened_app(ports: Ports, without: str | None, dice: Dice) -> App:
    app = create_app(ports, trusted=Access("tenant-0") if without == "tenancy" else None)

    def serve(event: dict[str, Any], context: Any) -> dict[str, Any]:
        if without == "idempotency":
            event["headers"].pop("idempotency-key", None)
        if without == "event-time" and event["rawPath"] == "/v1/events":
            body = json.loads(base64.b64decode(event["body"])) | {"sent_at": None}
            event["body"] = base64.b64encode(json.dumps(body).encode()).decode()
        if without == "error-codes" and dice("outage reported as a bug", 0.02):
            return problem_response(UnavailableError("the store is down")) | {"statusCode": 500}
        return app(event, context)

    return serve
