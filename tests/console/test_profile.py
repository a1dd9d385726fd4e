"""The console's view of what is known about a user: the profile, recall, and making a thing really go."""

import pytest
from playwright.sync_api import expect

import memline
from tests.support.servers import printing_server, url_and_key
from tests.support.shorthand import said, texts

pytestmark = pytest.mark.slow

LINES = "main .rows .cover"


def test_a_profile_line_leads_to_its_source_and_is_forgotten_everywhere(backend, client, console, enter):
    client.threads.append("s", "t", said("Thanks. I live in Denver.", "What time is it?"), remember=True)
    client.add("s", "I am allergic to <u>peanuts</u>.")
    backend.settle()
    page = enter("spaces/s/profile")
    console.lists(LINES, ["I am allergic to <u>peanuts</u>.", "I live in Denver."])

    page.get_by_role("link", name="I live in Denver.").click()
    console.shows("Thanks. I live in Denver.", "dialog")
    page.keyboard.press("Escape")
    console.press("Forget: I live in Denver.")
    page.get_by_label("Also redact the message in its thread").check()
    console.press("Forget")

    console.lists(LINES, ["I am allergic to <u>peanuts</u>."])
    assert texts(client.threads.read("s", "t")) == ["[redacted]", "What time is it?"]


def test_a_read_only_key_sees_the_profile_and_no_way_to_change_it(backend, client, console, enter):
    client.add("s", "I am vegetarian.")
    backend.settle()

    page = enter("spaces/s/profile", read_only=True)

    console.lists(LINES, ["I am vegetarian."])
    expect(page.locator("main button")).to_have_count(0)


def test_a_message_is_redacted_from_its_thread(client, console, enter):
    client.threads.append("s", "t", said("My PIN is 4711", "Hello"), remember=True)
    enter("spaces/s/threads/t")

    console.press("Message 1 as JSON")
    console.press("Redact message 1")
    console.press("Redact")

    console.lists(".conversation .bubble", ["[redacted]", "Hello"])
    assert [memory.content for memory in client.list("s")] == ["Hello"]


def test_facts_are_switched_on_and_their_failures_are_retried(backend, client, console, enter, model):
    client.threads.append("s", "t", said("I live in Denver."), remember=True)
    page = enter("spaces/s/profile")
    console.press("Facts by the chat model")
    page.get_by_label("Have the chat model read new turns").check()
    page.get_by_label("Also read the turns that are there already").check()
    console.fill("Instructions", "Only places.")
    console.press("Save")
    console.shows("Facts are on")
    for _ in range(6):  # The scripted model answers in prose, which is no list of facts.
        backend.sweep_after(600)
    assert (client.facts.status("s").instructions, client.facts.status("s").failed) == ("Only places.", 1)

    page.get_by_role("link", name="Failed work").click()
    console.shows("I live in Denver.", "section[aria-label=Facts]")
    console.press("Retry")

    console.shows("Queued again")
    assert client.facts.status("s").failed == 0


def test_the_query_page_shows_what_recall_would_inject_and_why(tab, tmp_path):
    with printing_server(["memline", "serve", "--data", tmp_path, "--port", "0"], "Serving") as (_, printed):
        tab.url, key = url_and_key(printed)
        notes = {
            "2024-01-05": "I live in Chicago.",
            "2024-03-01": "I'm vegetarian.",
            "2025-06-01": "I moved to Denver.",
        }
        with memline.Client(tab.url, key) as client:
            client.add("s", [{"content": text, "occurred_at": day} for day, text in notes.items()], wait=True)
        tab.visit("spaces/s/query?text=Where+do+I+live")
        tab.sign_in(key)

        tab.lists(".recalled .cover", ["I live in Chicago.", "I moved to Denver."])
        tab.shows("It is about the request", ".recalled")
        tab.visit("spaces/s/query?text=What+is+the+capital+of+Mongolia")
        tab.shows("the block is empty", ".recalled")
        tab.page.close()
