"""Ways to switch a guard off from outside, to show that each count of the run can fail."""

import base64
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from infra.chaos.faults import Dice, Wrapper
from infra.chaos.model import CROSSED, LOST, OUT_OF_STEP, RETURNED, TWICE
from memline.api.app import App, create_app
from memline.ports import Ports
from memline.ports.index import Change
from memline.ports.store import Key, Write
from memline.service.access import Access
from memline.service.layout import Kind, kind_of

GUARDS = {"durability": LOST, "idempotency": TWICE, "event-time": RETURNED, "tenancy": CROSSED, "removal": OUT_OF_STEP}
"""Each guard, and the count that it keeps at zero."""


class _CarelessStore(Wrapper):
    def commit(self, writes: Sequence[Write]) -> dict[Key, str]:
        if {Kind.REQUEST, Kind.RECORD} <= {kind_of(w.key) for w in writes} and self.dice("commit dropped", 0.3):
            return {write.key: "dropped" for write in writes}
        revisions: dict[Key, str] = self.real.commit(writes)
        return revisions


class _HoardingIndex(Wrapper):
    def apply(self, changes: Sequence[Change]) -> Any:
        return self.real.apply([change for change in changes if change.entry])


def weakened(ports: Ports, without: str | None, dice: Dice) -> Ports:
    store: Any = _CarelessStore(ports.store, dice) if without == "durability" else ports.store
    index: Any = _HoardingIndex(ports.index, dice) if without == "removal" else ports.index
    return replace(ports, store=store, index=index)


def weakened_app(ports: Ports, without: str | None) -> App:
    app = create_app(ports, trusted=Access("tenant-0") if without == "tenancy" else None)

    def serve(event: dict[str, Any], context: Any) -> dict[str, Any]:
        if without == "idempotency":
            event["headers"].pop("idempotency-key", None)
        if without == "event-time" and event["rawPath"] == "/v1/events":
            body = json.loads(base64.b64decode(event["body"])) | {"sent_at": None}
            event["body"] = base64.b64encode(json.dumps(body).encode()).decode()
        return app(event, context)

    return serve
