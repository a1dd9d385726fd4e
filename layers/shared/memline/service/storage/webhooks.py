"""A tenant's webhooks, and the deliveries that wait to be sent to them."""

import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from memline.ports import Ports
from memline.ports.store import ABSENT, Key, Put, Store, Write, get_one, revision_of
from memline.service.storage.codec import Stored
from memline.service.storage.idempotency import KEPT, EventState
from memline.service.storage.jobs import RETRY_AFTER, announce
from memline.service.storage.keys import Prefix, Scope, partition, prefix_of
from memline.service.storage.turns import TurnSpan
from memline.wire.webhooks import Topic


class StoredWebhook(Stored):
    name: str
    url: str
    topics: list[str] | None
    spaces: list[str] | None
    created_at: datetime
    secret: str


STORED_WEBHOOKS = TypeAdapter(dict[str, StoredWebhook])
"""All of a tenant's webhooks share one item, so that finding them costs one read."""


def webhooks_key(tenant: str) -> Key:
    return Key(partition(Prefix.WEBHOOKS, tenant), "-")


def load_webhooks(store: Store, tenant: str) -> tuple[dict[str, StoredWebhook], str]:
    item = get_one(store, webhooks_key(tenant))
    return STORED_WEBHOOKS.validate_json(item.body) if item else {}, revision_of(item)


def webhooks_of(store: Store, tenant: str) -> dict[str, StoredWebhook]:
    return load_webhooks(store, tenant)[0]


class PendingDelivery(Stored):
    """A notification that has yet to reach one webhook."""

    scope: Scope
    webhook: str
    topic: Topic
    at: int
    data: dict[str, Any]
    said: TurnSpan | None = None
    """For `agent.message`, the turn up to and including the message to send."""
    attempts: int = 0
    error: str | None = None
    next_at: int | None
    """None once it is given up."""

    def put(self, key: Key, expected: str, now: int) -> Put:
        scheduled_at = now + KEPT if self.next_at is None else self.next_at if self.attempts else now + RETRY_AFTER
        return Put(key, self.encode(), expected, scheduled_at=scheduled_at)


def _deliveries(
    ports: Ports, scope: Scope, topic: Topic, data: dict[str, Any], said: TurnSpan | None = None
) -> list[Write]:
    now, at = ports.clock.now(), ports.clock.stamp()
    return [
        PendingDelivery(scope=scope, webhook=name, topic=topic, at=at, data=data, said=said, next_at=now).put(
            scope.key(Prefix.DELIVERY, f"{at:014x}{secrets.token_hex(9)}"), ABSENT, now
        )
        for name, webhook in webhooks_of(ports.store, scope.tenant).items()
        if is_subscribed(webhook, topic, scope)
    ]


def is_subscribed(webhook: StoredWebhook, topic: Topic, scope: Scope) -> bool:
    return topic in (webhook.topics or [topic]) and scope.space in (webhook.spaces or [scope.space])


def message_deliveries(ports: Ports, scope: Scope, event_id: str, said: TurnSpan) -> list[Write]:
    """Return the writes that notify webhooks of the last message in `said`."""
    data = {"space": scope.space, "agent": said.agent, "event_id": event_id, "seq": said.last_seq}
    return _deliveries(ports, scope, "agent.message", data, said)


def event_deliveries(ports: Ports, scope: Scope, event_id: str, state: EventState) -> list[Write]:
    """Return the writes that notify webhooks that an event is done or has failed."""
    data = {"space": scope.space, "event_id": event_id, "event_type": state.type}
    if state.error:
        return _deliveries(ports, scope, "event.failed", data | {"error": state.error})
    return _deliveries(ports, scope, "event.done", data)


def announce_deliveries(ports: Ports, committed: Iterable[Write]) -> None:
    """Queue the deliveries among writes that have just been committed."""
    announce(ports, *(write.key for write in committed if prefix_of(write.key) == Prefix.DELIVERY))
