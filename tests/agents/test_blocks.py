from concurrent.futures import ThreadPoolExecutor

import pytest

from memline import ConflictError, ForbiddenError, InvalidInputError, NotFoundError


def test_a_block_is_edited_and_keeps_its_history(client):
    client.blocks.put("s", "human", description="About the user", limit=50)
    client.blocks.append("s", "human", "Lives in Oslo")
    client.blocks.append("s", "human", "Has a cat")
    block = client.blocks.replace("s", "human", "Oslo", "Bergen", expected_version=3)

    assert (block.content, block.version, block.description) == ("Lives in Bergen\nHas a cat", 4, "About the user")
    assert client.blocks.list("s") == [client.blocks.get("s", "human")] == [block]
    history = [(version.version, version.content) for version in client.blocks.history("s", "human")]
    assert history == [(4, block.content), (3, "Lives in Oslo\nHas a cat"), (2, "Lives in Oslo"), (1, "")]


def test_a_refused_edit_names_its_cause_and_changes_nothing(client):
    blocks = client.blocks
    before = [blocks.put("s", "b", "aaa é", limit=8), blocks.put("s", "rules", "Be kind", read_only=True)]
    refusals = {
        "limit_exceeded": lambda: blocks.append("s", "b", "abc"),
        "no_match": lambda: blocks.replace("s", "b", "A", "x"),
        "several_matches": lambda: blocks.replace("s", "b", "aa", "x"),
        "version_conflict": lambda: blocks.put("s", "b", "x", expected_version=0),
        "read_only_block": lambda: blocks.append("s", "rules", "Or not"),
        "not_found": lambda: blocks.append("s", "missing", "x"),
    }
    for code, edit in refusals.items():
        with pytest.raises((InvalidInputError, ConflictError, NotFoundError)) as raised:
            edit()
        assert raised.value.code == code
    with pytest.raises(InvalidInputError, match="limit of 2 characters"):
        blocks.put("s", "b", limit=2)

    assert blocks.list("s") == before
    assert blocks.put("s", "rules", "Be brief").read_only


def test_appends_are_neither_lost_nor_doubled(client):
    client.blocks.put("s", "b")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: client.blocks.append("s", "b", str(n % 6), idempotency_key=f"k{n % 6}"), range(12)))

    assert sorted(client.blocks.get("s", "b").content.split()) == list("012345")


def test_old_versions_go_and_a_deleted_block_leaves_no_text_and_no_number_to_reuse(backend, client):
    for number in range(52):
        client.blocks.put("s", "b", f"quartz-{number}")
    assert [version.version for version in client.blocks.history("s", "b")] == list(range(52, 2, -1))

    assert client.blocks.delete("s", "b")
    backend.store.tidy(backend.clock.now())

    assert b"quartz" not in backend.everything_stored()
    assert not client.blocks.delete("s", "b")
    assert client.blocks.put("s", "b", expected_version=0).version == 53
    assert len(client.blocks.history("s", "b")) == 1


def test_blocks_keep_to_their_tenant_and_keys(backend, client):
    client.blocks.put("s", "b", "mine")

    assert backend.client("other").blocks.list("s") == []
    with pytest.raises(ForbiddenError):
        backend.client(read_only=True).blocks.append("s", "b", "x")
