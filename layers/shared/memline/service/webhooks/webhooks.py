"""A tenant's webhooks. They share one item, so that finding them costs one read."""

import base64
import secrets

from memline.domain import limits
from memline.domain.errors import ForbiddenError, InvalidInputError, NotFoundError, UnavailableError, over_limit
from memline.domain.time import from_micros
from memline.ports import Ports
from memline.ports.store import Put
from memline.service.access import Access
from memline.service.storage.idempotency import Ledger, Step
from memline.service.storage.webhooks import STORED_WEBHOOKS, load_webhooks, webhooks_key, webhooks_of
from memline.wire.threads import Deleted
from memline.wire.webhooks import Webhook, WebhookList, WebhookRequest

SECRET_PREFIX = "whsec_"


def _check(access: Access) -> str:
    """A webhook hears of every space, and its address may be a secret."""
    if access.spaces is not None:
        raise ForbiddenError("webhooks need a key that covers every space", code="space_not_allowed")
    access.check(None, writing=True)
    return access.tenant


def list_webhooks(ports: Ports, access: Access) -> WebhookList:
    found = sorted(webhooks_of(ports.store, _check(access)).items())
    return WebhookList(webhooks=[webhook.model_copy(update={"secret": None}) for _, webhook in found])


def put_webhook(ports: Ports, access: Access, name: str, request: WebhookRequest, ledger: Ledger) -> Webhook:
    """Its secret stays, unless a new one is asked for."""
    tenant = _check(access)
    try:
        ports.courier.check(request.url)
    except UnavailableError as error:
        raise InvalidInputError(error.message, code=error.code, field="url") from None

    def step() -> Step:
        webhooks, revision = load_webhooks(ports.store, tenant)
        old = webhooks.get(name)
        if old is None and len(webhooks) == limits.WEBHOOKS:
            raise over_limit("the tenant would have more than", limits.WEBHOOKS, "webhooks")
        new_secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
        webhooks[name] = Webhook(
            **request.model_dump(exclude={"rotate_secret"}),
            name=name,
            created_at=old.created_at if old else from_micros(ledger.at),
            secret=old.secret if old and not request.rotate_secret else new_secret,
        )
        return [Put(webhooks_key(tenant), STORED_WEBHOOKS.dump_json(webhooks), revision)], {"put": True}

    ledger.once(step)
    if webhook := webhooks_of(ports.store, tenant).get(name):
        return webhook
    raise NotFoundError("the webhook has been deleted since", field="webhook")


def delete_webhook(ports: Ports, access: Access, name: str, ledger: Ledger) -> Deleted:
    """What was on its way to it is dropped."""
    tenant = _check(access)

    def step() -> Step:
        webhooks, revision = load_webhooks(ports.store, tenant)
        if webhooks.pop(name, None) is None:
            return [], {"deleted": False}
        return [Put(webhooks_key(tenant), STORED_WEBHOOKS.dump_json(webhooks), revision)], {"deleted": True}

    return Deleted(**ledger.once(step))
