"""Operations on webhooks."""

from memline.client.calls import Plan, ask, drain, space_path, write_key
from memline.wire.fields import check_name
from memline.wire.problems import validate
from memline.wire.threads import Deleted
from memline.wire.webhooks import Delivery, DeliveryPage, Topic, Webhook, WebhookList, WebhookRequest


def _path(name: str) -> str:
    return f"/v1/webhooks/{check_name(name, 'webhook')}"


def put(
    name: str,
    url: str,
    *,
    topics: list[Topic] | None = None,
    spaces: list[str] | None = None,
    rotate_secret: bool = False,
) -> Plan[Webhook]:
    """Create or replace a webhook. The answer has its `secret`."""
    request = validate(WebhookRequest, {"url": url, "topics": topics, "spaces": spaces, "rotate_secret": rotate_secret})
    return (yield from ask(Webhook, "PUT", _path(name), request, once=write_key(None)))


def list_webhooks() -> Plan[list[Webhook]]:
    """Return the tenant's webhooks, without their secrets."""
    return (yield from ask(WebhookList, "GET", "/v1/webhooks")).webhooks


def delete(name: str) -> Plan[bool]:
    """Delete a webhook, and return whether it existed."""
    return (yield from ask(Deleted, "DELETE", _path(name), once=write_key(None))).deleted


def deliveries(space: str) -> Plan[list[Delivery]]:
    """Return the space's deliveries that have not arrived, oldest first."""
    pages = yield from drain(DeliveryPage, space_path(space, "/deliveries"))
    return [delivery for page in pages for delivery in page.deliveries]


def retry(space: str, delivery: str) -> Plan[Delivery]:
    """Start a delivery's attempts again."""
    return (
        yield from ask(Delivery, "POST", space_path(space, f"/deliveries/{check_name(delivery, 'delivery')}/retry"))
    )
