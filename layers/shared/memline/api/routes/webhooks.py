"""Webhooks and their deliveries."""

from memline.api.routing import SPACE, Call, CursorParameter, Limit, PathName, Routes
from memline.service.webhooks import deliveries, webhooks
from memline.wire.threads import Deleted
from memline.wire.webhooks import Delivery, DeliveryPage, Webhook, WebhookList, WebhookRequest

routes = Routes("webhooks")


@routes("GET", "/v1/webhooks")
def list_webhooks(call: Call) -> WebhookList:
    """List the tenant's webhooks"""
    return webhooks.list_webhooks(call.ports, call.access)


@routes("PUT", "/v1/webhooks/<webhook>", writes=True)
def put_webhook(call: Call, webhook: PathName, body: WebhookRequest) -> Webhook:
    """Create or replace a webhook, and get its secret"""
    return webhooks.put_webhook(call.ports, call.access, webhook, body, call.idempotency(body))


@routes("DELETE", "/v1/webhooks/<webhook>", writes=True)
def delete_webhook(call: Call, webhook: PathName) -> Deleted:
    """Delete a webhook"""
    return webhooks.delete_webhook(call.ports, call.access, webhook, call.idempotency())


@routes("GET", f"{SPACE}/deliveries")
def list_deliveries(call: Call, space: PathName, limit: Limit = 100, cursor: CursorParameter = None) -> DeliveryPage:
    """List the space's webhook deliveries that have not arrived, oldest first"""
    return deliveries.list_deliveries(call.ports, call.space(space), limit, cursor)


@routes("POST", f"{SPACE}/deliveries/<delivery>/retry", status=202, writes=True)
def retry_delivery(call: Call, space: PathName, delivery: PathName) -> Delivery:
    """Start a delivery's attempts again"""
    return deliveries.retry_delivery(call.ports, call.space(space), delivery)
