import re
import threading
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from memline.service.access import revoke_key
from tests.support.chat import call, say
from tests.support.documents import pdf
from tests.support.servers import printing_server, url_and_key
from tests.support.webhooks import URL

pytestmark = pytest.mark.slow

HTML = '<img src=x onerror="document.title=1"><script>document.title=1</script><u>bold</u> &amp;'
MEMORIES = "main .rows .cover"


def test_a_wrong_key_is_refused_and_a_revoked_one_signs_out(backend, console):
    console.allow(401)
    page, key = console.page, backend.key()
    console.visit("spaces/s/threads")
    for wrong, reason in [(key[:-1] + "x", "unknown or revoked"), ("ключ", "not an API key")]:
        console.sign_in(wrong)
        console.shows(reason, "[role=alert]")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0

    console.sign_in(key)
    console.shows("No threads yet")
    page.reload()
    console.shows("No threads yet")
    assert (page.evaluate("localStorage.length"), page.context.cookies(), key in page.url) == (0, [], False)

    revoke_key(backend.store, backend.clock.now(), key)
    page.get_by_role("link", name="Documents").click()
    console.shows("unknown or revoked", ".gate [role=alert]")
    assert page.evaluate("sessionStorage.length") == 0


def test_spaces_show_their_counts_and_follow_the_index(backend, client, console, enter):
    client.add("a:b+c", ["one", "two"])
    page = enter("")
    console.lists(".stat > :last-child", ["2", "2 writes behind", "0"])

    backend.settle()

    console.shows("Up to date")
    page.get_by_role("link", name="a:b+c").click()
    console.lists(MEMORIES, ["two", "one"])


def test_memories_are_paged_and_filtered_at_an_address_that_can_be_kept(client, console, enter):
    console.allow(422)
    client.add("s", [{"content": f"note {n}", "metadata": {"n": n}} for n in range(60)])
    page = enter("spaces/s/memories")
    expect(page.locator(MEMORIES)).to_have_count(50)
    console.press("Show more")
    console.lists(MEMORIES, [f"note {n}" for n in reversed(range(60))])

    page.keyboard.press("/")
    page.keyboard.type("note 5")
    console.fill("Filter", '{"metadata.n": {"$lt": 51}}')
    page.keyboard.press("Enter")
    console.lists(MEMORIES, ["note 50", "note 5"])
    page.reload()
    console.lists(MEMORIES, ["note 50", "note 5"])

    for wrong, reason in [("{", "not valid JSON"), ('{"n": 1}', "write metadata.n")]:
        console.fill("Filter", wrong)
        page.keyboard.press("Enter")
        console.shows(reason)
    page.go_back()
    console.lists(MEMORIES, ["note 50", "note 5"])


def test_a_memory_is_added_edited_and_forgotten(client, console, enter):
    console.allow(409)
    page = enter("spaces/s/memories")
    console.press("Add a memory")
    console.fill("Content", "Likes tea")
    console.fill("Metadata", '{"id": 9007199254740993, "old": 1}')
    console.press("Add")
    page.get_by_role("link", name="Likes tea").press("Enter")
    console.press("Edit")
    console.fill("Content", "Likes coffee")
    console.fill("Metadata", '{"id": 9007199254740993, "ratio": 1.0}')
    console.press("Save")
    console.lists(MEMORIES, ["Likes coffee"])
    (memory,) = client.list("s")
    assert repr(memory.metadata) == "{'id': 9007199254740993, 'ratio': 1.0}"

    page.reload()
    console.shows("9007199254740993", "dialog")
    client.update("s", memory.id, content="Likes cocoa")
    console.press("Edit")
    console.fill("Content", "Likes milk")
    console.press("Save")
    console.shows("written elsewhere", "dialog")
    console.press("Cancel")
    assert client.get("s", memory.id)[0].content == "Likes cocoa"

    console.press("Forget")
    console.press("Forget")
    console.shows("Nothing is remembered here yet")
    assert list(client.list("s")) == []


def test_stored_html_is_only_ever_text(backend, client, console, enter):
    tool = {"id": "1", "function": {"name": HTML, "arguments": HTML}}
    client.add("s", {"id": HTML, "content": HTML, "author": HTML, "metadata": {HTML: HTML}})
    client.threads.append("s", "t", [{"role": HTML, "content": HTML, "tool_calls": [tool]}, {"content": {"text": [1]}}])
    client.threads.put_state("s", "t", HTML)
    client.blocks.put("s", "human", HTML, description=HTML)
    client.agents.create("s", "a", system=HTML)
    client.documents.put("s", "d", HTML, filename=HTML, format="text", wait=0)
    backend.settle()
    page = enter("")

    for address in ("query?text=bold", "threads/t", "documents/d", "agents", "agents/a", "blocks", "memories"):
        console.visit(f"spaces/s/{address}")
        expect(page).to_have_title(re.compile(re.split("[/?]", address)[0], re.I))
        console.shows(HTML)
        assert page.locator("main :is(img, script, u)").count() == 0
    page.locator(MEMORIES).last.click()
    console.lists("dialog .lead", [HTML])
    assert page.locator("dialog :is(img, script, u)").count() == 0
    assert console.complaints == []

    # The policy stands behind that, and this harness hears of it.
    with page.expect_console_message():
        assert "TrustedHTML" in page.evaluate("try { document.body.innerHTML = '<u>' } catch (e) { e.message }")
    assert "TrustedHTML" in console.complaints.pop()


def test_a_hit_shows_its_signals_as_bars_and_its_neighbours(backend, client, console, enter):
    turns = ["Where did you go?", "To Lisbon, with my sister.", "Sounds lovely."]
    client.add("s", [{"content": text, "thread_id": "chat"} for text in turns])
    backend.settle()
    page = enter("spaces/s/query")

    console.fill("Query", "Lisbon sister")
    page.keyboard.press("Enter")

    console.lists(".hit:first-child :is(.neighbour, .cover)", turns)
    signals = client.query("s", "Lisbon sister", explain=True).hits[0].signals
    shown = sorted(((name, part) for name, part in signals.items() if abs(part) >= 0.005), key=lambda each: -each[1])
    console.lists(".hit:first-child .signals span:first-child", [name.replace("_", " ") for name, _ in shown])
    widths = [bar.bounding_box()["width"] for bar in page.locator(".hit:first-child .track i").all()]
    assert widths[1] / widths[0] == pytest.approx(shown[1][1] / shown[0][1], abs=0.02)

    page.get_by_text("Options").click()
    page.get_by_label("Mode").select_option("keyword")
    console.lists(".signals span:first-child", ["keywords"])
    assert page.url.endswith("query?text=Lisbon+sister&mode=keyword")


def test_a_query_counts_days_in_the_browsers_time_zone(client, console, enter):
    client.add("s", {"content": "A note"})
    page = enter("spaces/s/query")
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Marquesas"})

    with page.expect_request(lambda request: request.url.endswith("/recall")) as recalled:
        page.get_by_role("searchbox", name="Query").fill("note")
        page.keyboard.press("Enter")

    as_of = datetime.fromisoformat(recalled.value.post_data_json["as_of"])
    assert as_of.utcoffset() == -timedelta(hours=9, minutes=30)
    assert abs(as_of - datetime.now(UTC)) < timedelta(minutes=20)


def test_a_space_of_supplied_vectors_is_searched_by_keyword(client, console, enter):
    console.allow(422)
    client.add("s", {"content": "A note", "vector": [1.0, 0.0]})
    client.threads.append("s", "t", {"role": "user", "content": "Hi"})
    enter("spaces/s/query?text=note").get_by_role("link", name="Search by keyword").click()
    console.lists(".found .cover", ["A note"])

    console.visit("spaces/s/threads/t")
    console.shows("Every message is in view")


def test_a_thread_shows_tool_calls_state_and_its_context(client, console, enter):
    made = call("weather", city="Oslo")
    client.threads.append("s", "t", [{"role": "user", "content": f"This is message {n}."} for n in range(1, 61)])
    calls = [
        {"role": "assistant", "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": made["id"], "content": "Sleet"},
        {"role": "assistant", "contents": [{"type": "function_call", "call_id": "f", "name": "tide", "arguments": {}}]},
        {"role": "tool", "contents": [{"type": "function_result", "call_id": "f", "result": "Low"}]},
        {"type": "AssistantMessage", "source": "bot", "content": [{"id": "g", "name": "moon", "arguments": "{}"}]},
        {"type": "FunctionExecutionResultMessage", "content": [{"call_id": "g", "name": "moon", "content": "Full"}]},
    ]
    client.threads.append("s", "t", calls)
    client.threads.put_state("s", "t", {"step": "packing"})
    page = enter("spaces/s/threads")
    page.get_by_role("link", name="t", exact=True).click()

    console.shows('"step": "packing"')
    for summary in page.locator(".tool summary").all():
        summary.click()
    console.lists(".tool summary b", ["weather", "tide", "moon"])
    console.lists(".tool pre:last-child", ["Sleet", "Low", "Full"])
    console.press("Show earlier (16 messages)")
    console.lists(".user .bubble", [f"This is message {n}." for n in range(1, 61)])

    console.fill("Budget, in tokens", "500")
    console.press("Fit")
    context = client.threads.context("s", "t", 500, dry_run=True)
    console.lists(".parts .figure", [*map(str, vars(context.parts).values()), str(500 - context.tokens)])
    assert page.locator(".cells i").count() == 100
    assert page.locator(".cells .turns").count() == pytest.approx(context.parts.turns / 5, abs=2)
    assert page.locator(".paged-out").count() == context.first_seq - 1 > 0


def test_a_document_is_uploaded_in_parts_read_cited_and_deleted(backend, client, console, enter):
    content = pdf("The ferry leaves at noon.", "The tap water is safe.").replace(
        b"startxref", b" " * 2**21 + b"\nstartxref"
    )
    page = enter("spaces/s/documents")

    def choose():
        console.press("Upload a document")
        page.get_by_label("File").set_input_files(
            {"name": "île 1.pdf", "mimeType": "application/pdf", "buffer": content}
        )
        console.press("Upload")

    choose()
    console.shows("Being read")
    backend.settle()
    console.shows("2 pages")
    assert client.documents.get("s", "ile_1.pdf") == content
    choose()
    console.shows("There is a document called ile_1.pdf", "dialog")
    console.press("Cancel")

    page.get_by_role("link", name="ile_1.pdf").click()
    console.lists("cite b", ["Page 1", "Page 2"])
    console.fill("Question", "tap water")
    console.press("Find passages")
    console.lists("cite b", ["Page 2", "Page 1"])
    console.press("Delete")
    console.press("Delete")
    console.shows("No documents yet")


def test_an_agent_is_made_and_given_blocks_tools_and_sources_without_a_model(backend, client, console, enter):
    client.documents.put("s", "guide", "Some text", wait=0)
    backend.settle()
    page = enter("spaces/s/agents")
    console.press("New agent")
    console.fill("Name", "helper")
    console.press("Create")
    console.shows("MEMLINE_CHAT_MODEL")

    console.press("Settings")
    page.get_by_label("guide").check()
    console.press("Add a tool")
    console.fill("Tool name", "weather")
    console.press("Save")
    console.shows("weather", "main dl")
    console.press("Edit: human")
    console.fill("Content", "Name: Noor")
    console.press("Save")
    console.shows("10 of 2,000 characters")
    console.press("History: human")
    console.lists("dialog li p", ["Name: Noor", "Empty"])

    agent = client.agents.get("s", "helper")
    assert (agent.sources, [tool.name for tool in agent.tools]) == (["guide"], ["weather"])


def test_a_chat_streams_shows_edits_pauses_for_tools_and_outlasts_an_outage(backend, client, console, enter, model):
    console.allow(503)
    client.agents.create("s", "a", tools=[{"name": "weather"}])
    seen, chunks = threading.Event(), iter(range(1000))

    def held_halfway(_):
        model.between_chunks = lambda: next(chunks) == 6 and seen.wait(30)
        return [say("Bergen is lovely, é and all. I will remember that.")]

    model.will([call("core_memory_append", name="human", content="Lives in Bergen")], held_halfway)
    page = enter("spaces/s/agents/a")

    def send(text):
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        console.fill("Message", text)
        page.keyboard.press("Enter")

    with backend.workers_running():
        send("I have moved")
        console.shows("Bergen is", ".bubble")
        assert "remember" not in page.locator(".chat").inner_text()
        console.lists(".edit ins", ["Lives in Bergen"])
        console.shows("Lives in Bergen", ".block")
        seen.set()
        console.shows("I will remember that.", ".bubble")

        model.will([call("weather", city="Bergen")], [say("Take an umbrella.")])
        send("Will it rain?")
        console.shows("waits for the results")
        page.reload()
        console.fill('Result of weather({"city":"Bergen"})', "Rain")
        console.press("Send results")
        console.shows("Take an umbrella.", ".bubble")
        assert model.requests[-1]["messages"][-1]["content"] == "Rain"

        model.will([call("weather", city="Oslo")], (401, "wrong model key"), [say("Goodbye.")])
        send("And in Oslo?")
        console.shows("waits for the results")
        send("Bye")
        expect(page.locator(".chat [role=alert]")).to_be_visible()
        expect(page.get_by_label("Message", exact=True)).to_have_value("Bye")
        console.press("Send")
        console.shows("Goodbye.", ".bubble")
        console.lists(".user .bubble", ["I have moved", "Will it rain?", "And in Oslo?", "Bye"])


def test_each_kind_of_failed_work_has_its_reason_and_is_retried(backend, client, console, enter):
    outside = backend.outside
    client.webhooks.put("hook", URL, topics=["event.done"])
    backend.embedder.refuses, outside.status = "odd", 410
    client.submit("add", "s", memories=[{"content": "An odd text"}])
    client.documents.put("s", "rota", rb"{\rtf1 Rota}", wait=0)
    backend.settle()
    backend.embedder.down = True
    event = client.submit("forget", "s", similar_to={"text": "nothing", "min_similarity": 0.99})
    backend.settle()
    page = enter("spaces/s/failed")
    console.lists(".reason", [re.compile(text) for text in ("does not like", "switched off", "RTF", "410")])

    backend.embedder.down, backend.embedder.refuses, outside.status = False, None, 204
    for kind in ("Memories", "Events", "Webhook deliveries"):
        page.get_by_role("region", name=kind).get_by_role("button", name="Retry", exact=True).click()
        expect(page.get_by_role("region", name=kind)).to_contain_text("Queued again")
    console.press("Upload again")
    page.get_by_label("File").set_input_files({"name": "rota.txt", "mimeType": "text/plain", "buffer": b"Rota"})
    console.press("Upload")
    console.shows("Every file could be read")
    backend.settle()

    console.press("Refresh")
    expect(page.locator(".fine")).to_have_count(5)
    assert (client.event(event).status, client.documents.info("s", "rota").status) == ("done", "ready")


def test_more_failed_memories_than_a_page_are_retried_at_once(backend, client, console, enter):
    backend.embedder.refuses = "odd"
    client.add("s", [f"odd {n}" for n in range(101)])
    backend.settle()
    enter("spaces/s/failed")

    console.press("Retry all")

    console.shows("Every memory could be embedded")
    assert vars(client.stats("s")) == {"memories": 101, "pending": 101, "failed": 0}


def test_an_erase_needs_the_name_and_ends_with_a_receipt(backend, client, console, enter):
    client.add("s", ["one", "two"])
    client.threads.append("s", "t", {"role": "user", "content": "Hi"})
    page = enter("spaces/s/threads/..")
    console.shows("only dots")
    page.get_by_role("link", name="Erase").click()
    console.fill("Type s to confirm", "S")
    console.press("Erase this space")
    console.shows("not this space's name")
    assert client.stats("s").memories == 2

    console.fill("Type s to confirm", "s")
    console.press("Erase this space")
    console.shows("Removing it from storage")
    backend.settle()

    console.lists(".tally b", ["2", "1", "0", "0", "0", "0"])
    page.reload()
    with page.expect_download() as saving:
        console.press("Download the receipt")
    assert '"memories": 2' in saving.value.path().read_text()
    assert client.spaces() == []


def test_a_limited_key_is_offered_only_what_it_may_do(client, console, enter, model):
    console.allow(403)
    for space in ("mine", "theirs"):
        client.add(space, {"id": "m", "content": "A note"})
        client.agents.create(space, "a")
    page = enter("", read_only=True, spaces=["mine"])
    console.lists(".rows .title", ["mine"])
    console.shows("Read-only, 1 space", ".account")

    for address, text in [
        ("memories?open=m", "Importance"),
        ("agents/a", "cannot chat"),
        ("documents", "No documents"),
    ]:
        console.visit(f"spaces/mine/{address}")
        console.shows(text, "body")
        assert page.get_by_text(re.compile("^(Add a|Edit|Forget|Delete|Settings|Send|Upload|Erase)")).count() == 0
    console.visit("spaces/theirs/threads")
    console.shows("does not cover the space theirs")


def test_a_lost_answer_is_shown_and_the_retry_acts_once(client, console, enter):
    console.allow("ERR_FAILED")
    page = enter("spaces/s/memories")
    console.press("Add a memory")
    console.fill("Content", "Only once")
    page.route("**/memories", lambda route: (route.fetch(), route.abort()), times=1)
    console.press("Add")
    console.shows("cannot be reached", "dialog")

    page.route("**/memories/list", lambda route: route.abort(), times=1)
    console.press("Add")
    console.shows("cannot be reached")
    assert "Nothing is remembered" not in page.locator("main").inner_text()
    console.press("Try again")
    console.lists(MEMORIES, ["Only once"])


def test_the_demo_signs_in_and_every_page_fits_a_phone_in_both_themes(tab, tmp_path):
    page, arguments = tab.page, ["memline", "demo", "--serve", "--no-browser", "--embedder", "hashing"]
    page.set_viewport_size({"width": 360, "height": 740})
    pages = {
        "noor/memories": "Superseded",
        "noor/query?text=peanuts&k=3": "shellfish",
        "noor/threads": "booking-tallinn",
        "noor/threads/booking-tallinn": "Newest turns",
        "noor/agents": "concierge",
        "noor/agents/concierge": "Newest turns",
        "noor/blocks": "Biscuit",
        "handbook/documents": "field-station.md",
        "handbook/documents/field-station.md": "coastguard",
        "handbook/failed": "RTF",
        "mateo/erase": "to confirm",
        "mateo/nowhere": "no such page",
    }
    with printing_server(arguments, "Ctrl+C", TMPDIR=str(tmp_path)) as (_, printed):
        tab.url, _ = url_and_key(printed)
        page.goto(re.search(r"http\S+", printed)[0])
        tab.lists(".rows .title", ["handbook", "mateo", "noor"])
        assert page.url == f"{tab.url}/console#/"

        for address, text in pages.items():
            tab.visit(f"spaces/{address}")
            tab.shows(text)
            assert page.evaluate("document.documentElement.scrollWidth") == 360, address

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        tab.press("Switch between light and dark")
        page.reload()
        tab.shows("no such page")
        expect(page.locator("body")).not_to_have_css("background-color", light)
    assert list(tmp_path.glob("memline-*")) == []
