"""Webhooks, and what is on its way to them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from memline.domain import limits
from memline.domain.optional_fields import when_set
from memline.wire.fields import Answer, Name, Request

Topic = Literal["agent.message", "event.done", "event.failed"]


class WebhookRequest(Request):
    url: Annotated[str, Field(max_length=1024, pattern="^https?://[!-~]+$")]
    topics: Annotated[list[Topic], Field(min_length=1, max_length=3)] | None = Field(
        None, description="By default, all."
    )
    spaces: Annotated[list[Name], Field(min_length=1, max_length=limits.WEBHOOK_SPACES)] | None = Field(
        None, description="By default, all."
    )
    rotate_secret: bool = False


class Webhook(Answer):
    name: str
    url: str
    topics: list[str] | None
    spaces: list[str] | None
    created_at: datetime
    secret: str | None = when_set("Signs the deliveries. Only a put shows it.")


class WebhookList(Answer):
    webhooks: list[Webhook]


class Delivery(Answer):
    id: str = Field(description="Its `webhook-id` header.")
    webhook: str
    status: Literal["pending", "failed"]
    attempts: int
    error: str | None
    next_attempt_at: datetime | None
    payload: dict[str, Any] | None = Field(description="Null if the message has left its thread; nothing is sent then.")


class DeliveryPage(Answer):
    deliveries: list[Delivery]
    next: str | None
