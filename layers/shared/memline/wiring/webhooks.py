"""Builds the sender of webhooks."""

from memline.adapters.webhook_sender import HttpWebhookSender
from memline.ports.webhook_sender import WebhookSender
from memline.settings import Settings


def build_webhook_sender(settings: Settings) -> WebhookSender:
    return HttpWebhookSender(allow_private=settings.flag("MEMLINE_PRIVATE_WEBHOOKS"))
