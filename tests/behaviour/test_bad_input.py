import json

import pytest

S = "/v1/spaces/s"


def adding(**fields):
    return "POST", f"{S}/memories", {"memories": [{"content": "fine"}, {"content": "text", **fields}]}


def asking(**fields):
    return "POST", f"{S}/query", {"text": "text", **fields}


def nested(levels, wrap):
    return wrap(nested(levels - 1, wrap)) if levels else {"id": "x"}


# The request; then the status, the field and the limit that its problem document names.
CASES = [
    (("POST", f"{S}/memories", b'{"memories": ['), 400, "body", None),
    (("POST", f"{S}/memories", b""), 400, "body", None),
    (("POST", f"{S}/memories", b'{"memories": "\xff"}'), 400, "body", None),
    (("POST", f"{S}/memories", b"[" * 100_000), 400, "body", None),
    (("POST", f"{S}/query", b'{"k": ' + b"9" * 5000 + b"}"), 400, "body", None),
    (("POST", f"{S}/memories", b" " * (4 * 2**20 + 1)), 413, "body", 4 * 2**20),
    *[
        (("POST", path, body), 422, "body", None)
        for body in (b"null", b"[]", b"1", b'"x"')
        for path in (f"{S}/query", "/v1/events")
    ],
    (("POST", f"{S}/memories", {}), 422, "memories", None),
    (("POST", f"{S}/memories", {"memories": ["text"]}), 422, "memories[0]", None),
    (("POST", f"{S}/memories", {"memories": [], "wait": "yes"}), 422, "wait", None),
    (("POST", f"{S}/memories", {"memories": [{"content": "x"}] * 101}), 422, "memories", 100),
    (("POST", f"{S}/memories", {"memories": [{"id": "a", "content": "x"}] * 2}), 422, "memories[1].id", None),
    (("POST", f"{S}/memories", {"memories": [{"contnet": "x"}]}), 422, "memories[0].contnet", None),
    (("POST", f"{S}/memories", {"memories": [], "\ud800": 1}), 422, "body", None),
    *[(adding(content=bad), 422, "memories[1].content", None) for bad in (7, None, "", " \n", "a\ud800")],
    (adding(content="é" * (256 * 1024) + "x"), 422, "memories[1].content", 512 * 1024),
    *[(adding(id=bad), 422, "memories[1].id", None) for bad in (7, "", "\udfff")],
    (adding(id="é" * 257), 422, "memories[1].id", 512),
    (adding(thread_id="a/b"), 422, "memories[1].thread_id", 128),
    (adding(version=1), 422, "memories[1].version", None),
    (adding(metadata=[]), 422, "memories[1].metadata", None),
    (adding(metadata={"a": [float("nan")]}), 422, "memories[1].metadata.a[0]", None),
    (adding(metadata={"a": {"b": "\ud800"}}), 422, "memories[1].metadata.a.b", None),
    (adding(metadata={"\ud800": 1}), 422, "memories[1].metadata", None),
    (adding(metadata={"a": "x" * 65_536}), 422, "memories[1].metadata", 65_536),
    (adding(metadata=nested(16, lambda inner: {"a": inner})), 422, "memories[1].metadata", 16),
    (adding(importance=1.5), 422, "memories[1].importance", 1),
    *[(adding(importance=bad), 422, "memories[1].importance", None) for bad in ("1", True, float("nan"))],
    *[
        (adding(occurred_at=bad), 422, "memories[1].occurred_at", None)
        for bad in ("yesterday", "03/04/2025", "2025-02-30", 1700000000, "0001-01-01T00:00:00+05:00")
    ],
    *[(adding(vector=bad), 422, "memories[1].vector", None) for bad in ([], [0, 0, 0], [1e-60], [1e60], "1,2")],
    *[
        (adding(vector=[1, bad]), 422, "memories[1].vector[1]", None)
        for bad in (float("nan"), "1", True, None, 10**400)
    ],
    (adding(vector=[1] * 3073), 422, "memories[1].vector", 3072),
    (adding(vector=[1, 2]), 422, "memories[1].vector", 384),
    (("POST", f"{S}/query", {}), 422, "text", None),
    (("POST", f"{S}/query", {"vector": [0, 0, 0]}), 422, "vector", None),
    (("POST", f"{S}/query", {"vector": [1], "mode": "keyword"}), 422, "text", None),
    (asking(k=101), 422, "k", 100),
    (asking(k=0), 422, "k", 1),
    *[(asking(k=bad), 422, "k", None) for bad in ("5", True, 1.5)],
    (asking(mode="fuzzy"), 422, "mode", None),
    (asking(mmr={"lambda": 2}), 422, "mmr.lambda", 1),
    (asking(filter="topic=food"), 422, "filter", None),
    (asking(filter={"topic": "food"}), 422, "filter.topic", None),
    (asking(filter={"metadata.a": {"$regex": "x"}}), 422, "filter.metadata.a.$regex", None),
    (asking(filter={"metadata.a": float("inf")}), 422, "filter.metadata.a", None),
    (asking(filter={"created_at": {"$gt": "soon"}}), 422, "filter.created_at.$gt", None),
    (asking(filter={"$or": [{"id": "x"}] * 65}), 422, "filter", 64),
    (asking(filter=nested(8, lambda inner: {"$not": inner})), 422, "filter", 8),
    (("POST", f"{S}/forget", {"ids": ["a"], "filter": {"id": "a"}}), 422, "body", None),
    (("POST", f"{S}/forget", {"filter": {}}), 422, "filter", None),
    (("POST", f"{S}/forget", {"similar_to": {"text": "x"}}), 422, "similar_to.min_similarity", None),
    (("POST", f"{S}/forget", {"filter": {"id": "a"}, "cursor": "é"}), 422, "cursor", None),
    (("POST", f"{S}/memories/get", {"ids": "a"}), 422, "ids", None),
    (("POST", f"{S}/memories/update", {"id": "a", "metadata": {"k": 1}, "unset": ["k"]}), 422, "unset", None),
    (("GET", f"{S}/memories?limit=0", b""), 422, "limit", 1),
    (("GET", f"{S}/memories?limit=many", b""), 422, "limit", None),
    (("GET", f"{S}/memories?limit=1&limit=2", b""), 422, "limit", None),
    (("GET", f"{S}/memories?limt=1", b""), 422, "limt", None),
    (("GET", f"{S}/memories?order=size", b""), 422, "order", None),
    (("GET", f"{S}/memories?cursor=abc", b""), 422, "cursor", None),
    (("GET", f"{S}/memories?filter=%7B", b""), 400, "filter", None),
    (("GET", f"{S}/memories?filter=%7B%22id%22:%22%FF%22%7D", b""), 422, "filter.id", None),
    *[
        (("GET", f"/v1/spaces/{bad}", b""), 422, "space", 128)
        for bad in ("a%20b", "a%2541", "%C3%A9", "...", "x" * 129, "a%0A", "%FF")
    ],
    (("GET", "/v1/spaces/a%2Fb", b""), 404, None, None),
    (("GET", "/v1/events/a%20b", b""), 422, "event_id", 128),
    (("POST", "/v1/events", {"space": "s"}), 422, "type", None),
    (("POST", "/v1/events", {"type": ["add"], "space": "s"}), 422, "type", None),
    (("POST", "/v1/events", {"type": "add", "space": "s", "memories": [{}]}), 422, "memories[0].content", None),
    (("DELETE", S, {"ids": ["a"]}), 422, "body", None),
    (("POST", f"{S}/memories/update", {"id": "a"}), 422, "body", None),
    (("POST", f"{S}/memories/update", {"id": "a", "unset": ["\ud800"]}), 422, "unset[0]", None),
    (("POST", f"{S}/forget", {"filter": {"id": "a"}, "cursor": "\ud800"}), 422, "cursor", None),
    (("GET", "/v2/spaces", b""), 404, None, None),
    (("PATCH", S, b""), 404, None, None),
]


def test_bad_input_is_refused_by_field_and_writes_nothing(backend, http, subtests):
    commits = []
    backend.store.before_commit = commits.append

    for number, ((method, path, body), status, field, limit) in enumerate(CASES):
        with subtests.test(number=number, path=path[:60], field=field):
            answer = http.request(method, path, content=body if isinstance(body, bytes) else json.dumps(body))

            problem = answer.json()
            assert (answer.status_code, problem.get("field"), problem.get("limit")) == (status, field, limit), problem
            assert (answer.headers["Content-Type"], problem["status"]) == ("application/problem+json", status)
            assert {"type", "title", "code", "detail"} <= problem.keys()
    assert commits == []


@pytest.mark.parametrize(
    ("selection", "hint"),
    [({"topic": 1}, "metadata.topic"), ({"auther": 1}, "did you mean author"), ({"id": {"$contain": 1}}, "$contains")],
)
def test_a_wrong_filter_comes_with_a_hint(http, selection, hint):
    assert hint in http.post(f"{S}/query", json={"text": "x", "filter": selection}).json()["detail"]


def test_a_body_is_json_whatever_curl_calls_it(http):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}

    answer = http.post(f"{S}/memories", content='\ufeff{"memories": [{"content": "a=b&c"}]}', headers=headers)

    assert answer.status_code == 202


def test_an_unexpected_error_is_a_500_that_quotes_nothing(backend, http, caplog):
    secret = "quartz" + "5531"
    backend.store.fail_commit(1, error=RuntimeError(secret))

    answer = http.post(f"{S}/memories", json={"memories": [{"content": secret}]})

    assert (answer.status_code, answer.json()["code"]) == (500, "internal")
    assert "RuntimeError" in caplog.text
    assert secret not in answer.text + caplog.text
