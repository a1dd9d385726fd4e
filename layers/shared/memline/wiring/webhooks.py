"""Builds the sender of webhooks."""

from memline.adapters.webhook_sender import HttpCourier
from memline.ports.webhook_sender import Courier
from memline.settings import Settings


def build_courier(settings: Settings) -> Courier:
    return HttpCourier(allow_private=settings.flag("MEMLINE_PRIVATE_WEBHOOKS"))
