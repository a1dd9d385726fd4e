"""An in-process stand-in for the servers that webhooks are sent to."""

import httpx
from standardwebhooks import Webhook

from memline.adapters.webhook_sender import HttpWebhookSender

URL = "https://hooks.example/in"
PUBLIC = "93.184.215.14"


class Outside:
    """A name server and a receiver."""

    def __init__(self):
        self.addresses, self.status, self.requests = [PUBLIC], 204, []
        self.webhook_sender = HttpWebhookSender(
            allow_private=False, resolver=lambda _: self.addresses, transport=httpx.MockTransport(self)
        )

    def __call__(self, request):
        self.requests.append(request)
        return httpx.Response(self.status, headers={"Location": "http://10.0.0.1/"})

    def verified(self, secret):
        return [Webhook(secret).verify(request.content, dict(request.headers)) for request in self.requests]
