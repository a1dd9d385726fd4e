"""No request leaves the process, but for some tests' to their own loopback servers."""

import pytest

from memline import ForbiddenError, InvalidInputError, UnavailableError
from memline.adapters.webhook_sender import HttpWebhookSender
from memline.service.webhooks.deliveries import PAUSES
from tests.support.chat import say
from tests.support.servers import dripping_server, scripted_server
from tests.support.webhooks import PUBLIC, URL, Outside


@pytest.fixture
def outside(backend):
    return backend.outside


def test_messages_and_finished_events_arrive_signed(backend, client, model, tell, outside):
    secret = client.webhooks.put("all", URL).secret
    client.webhooks.put("elsewhere", URL, spaces=["other"])
    model.will([say("Hello é")])
    tell("Hi")
    for work in (
        lambda: client.submit("add", "s", memories=[{"content": "x"}]),
        lambda: client.submit("agent", "s", agent="nobody", input={"content": "x"}),
        lambda: backend.send({"type": "add"}),
        lambda: client.documents.put("s", "d", "Text", wait=0),
        lambda: client.documents.put("s", "d", "Text", wait=0),
        lambda: backend.client("other").submit("add", "s", memories=[{"content": "x"}]),
        lambda: client.erase("s"),
    ):
        work()
        backend.settle()

    found = [(p["type"], p["data"].get("text") or p["data"]["event_type"]) for p in outside.verified(secret)]
    assert sorted(found[:2]) == [("agent.message", "Hello é"), ("event.done", "agent")]
    failed, done = [("event.failed", type) for type in ("agent", "add")], [("event.done", "document")] * 2
    assert found[2:] == [("event.done", "add"), *failed, *done, ("event.done", "erase")]
    request = outside.requests[0]
    assert (request.url.host, request.headers["host"], request.extensions["sni_hostname"]) == (
        PUBLIC,
        *["hooks.example"] * 2,
    )
    assert client.webhooks.deliveries("s") == []


def test_a_delivery_is_tried_with_growing_pauses_and_then_kept_for_a_retry(backend, client, model, tell, outside):
    client.webhooks.put("w", URL, topics=["agent.message"])
    outside.status = 307
    tell("Hi")
    backend.sweep_after(0)
    assert len(outside.requests) == 1
    for pause in PAUSES:
        backend.sweep_after(pause / 1e6 + 1)
    backend.sweep_after(86400)

    (failed,) = client.webhooks.deliveries("s")
    assert (failed.status, failed.attempts, failed.error) == ("failed", 8, "it answered 307")
    assert [(r.url.host, r.headers["webhook-id"]) for r in outside.requests] == [(PUBLIC, failed.id)] * 8
    outside.status = 200
    client.webhooks.retry("s", failed.id)
    backend.settle()
    assert (len(outside.requests), client.webhooks.deliveries("s")) == (9, [])


@pytest.mark.parametrize("ending", ["thread", "space", "webhook"])
def test_what_has_gone_is_not_sent(backend, client, model, tell, outside, ending):
    client.webhooks.put("w", URL, topics=["agent.message"])
    outside.status, model.otherwise = 500, "quartz"
    tell("Hi")
    assert client.webhooks.deliveries("s")[0].payload["data"]["text"] == "quartz"

    {
        "thread": client.threads.delete,
        "space": lambda s, _: client.erase(s),
        "webhook": lambda *_: client.webhooks.delete("w"),
    }[ending]("s", "agent:a")
    backend.settle()
    backend.sweep_after(300)
    backend.store.tidy(backend.clock.now())

    assert (len(outside.requests), client.webhooks.deliveries("s")) == (1, [])
    assert (b"quartz" in backend.everything_stored()) == (ending == "webhook")


PRIVATE = "127.0.0.1 10.1.2.3 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1 fd00::1 ::ffff:10.0.0.1"


@pytest.mark.parametrize("address", [*PRIVATE.split(), "64:ff9b::a00:1", "2002:a00:1::"])
def test_a_private_address_is_refused_by_number_and_by_name(address):
    outside = Outside()
    outside.addresses = [PUBLIC, address]

    for url in (URL, f"http://[{address}]/" if ":" in address else f"http://{address}/"):
        with pytest.raises(InvalidInputError, match="private or link-local"):
            outside.webhook_sender.post(url, {}, b"")
    assert outside.requests == []


def test_a_name_is_checked_when_it_is_given_and_again_on_every_attempt(backend, client, outside):
    client.webhooks.put("w", URL)
    outside.addresses = ["10.0.0.1"]
    client.submit("add", "s", memories=[{"content": "x"}])
    backend.settle()

    assert (outside.requests, "private" in client.webhooks.deliveries("s")[0].error) == ([], True)
    for url in (URL, "ftp://hooks.example", "https://me:secret@hooks.example", "https://hooks.example:99999"):
        with pytest.raises(InvalidInputError) as raised:
            client.webhooks.put("other", url)
        assert raised.value.field == "url"


def test_an_operator_can_allow_private_addresses(embedded):
    embedded.plug(webhook_sender=HttpWebhookSender(allow_private=True, resolver=lambda _: ["127.0.0.1"]))
    client, received = embedded.client(), []
    with scripted_server(lambda path, headers, body: (received.append((path, body["type"])), (200, {}))[1]) as url:
        client.webhooks.put("w", url.replace("127.0.0.1", "hooks.example") + "/in?token=1")
        client.submit("add", "s", memories=[{"content": "x"}])
        embedded.settle()

    assert received == [("/in?token=1", "event.done")]


def test_only_a_full_key_manages_webhooks_and_a_secret_stays_until_rotated(backend, client, outside):
    first, same, new = (client.webhooks.put("w", URL, rotate_secret=rotate).secret for rotate in (False, False, True))

    assert first == same != new
    assert [(found.name, found.secret) for found in client.webhooks.list()] == [("w", None)]
    for limited in (backend.client(read_only=True), backend.client(spaces=["s"])):
        with pytest.raises(ForbiddenError):
            limited.webhooks.list()


def test_a_new_webhook_does_not_get_what_was_meant_for_an_old_one_of_its_name(backend, client, outside):
    client.webhooks.put("w", URL)
    outside.status = 500
    client.submit("add", "s", memories=[{"content": "x"}])
    backend.settle()

    client.webhooks.delete("w")
    client.webhooks.put("w", URL + "/other")
    backend.sweep_after(300)

    assert (len(outside.requests), client.webhooks.deliveries("s")) == (1, [])


def test_a_receiver_that_never_finishes_its_answer_is_given_up():
    with (
        dripping_server(b"HTTP/1.1 200 OK\r\nX: ", b"x") as url,
        pytest.raises(UnavailableError, match="did not answer"),
    ):
        HttpWebhookSender(allow_private=True, seconds=0.3).post(url, {}, b"")
