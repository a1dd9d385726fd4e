"""What only the AWS adapters have to get right."""

import pytest

from memline import ConfigurationError, UnavailableError
from memline.adapters.aws.bodies import S3Bodies
from memline.adapters.aws.store import DynamoStore
from memline.adapters.aws.table import DynamoTable
from memline.adapters.opensearch.mapping import FORMAT
from memline.domain.time import MINUTE
from memline.ports.store import ABSENT, ContentionError, Delete, Key, Put, get_one
from memline.settings import Settings
from memline.wiring.aws import aws_ports
from tests.support.backends import AwsBackend
from tests.support.faults import Wrapper
from tests.support.shorthand import ids, notes

pytestmark = pytest.mark.aws

KEY = Key("t|1", "a")
LARGE = b"x" * 500_000


def store_with(aws, *, dynamodb=None, s3=None):
    deployment, name = aws.deployment, aws.deployment.values["Table"]
    return DynamoStore(
        DynamoTable(dynamodb or deployment.dynamodb, name), S3Bodies(s3 or deployment.s3, name), aws.clock
    )


def test_a_large_body_goes_with_its_item(aws):
    first = aws.store.commit([Put(KEY, LARGE, ABSENT)])[KEY]
    second = aws.store.commit([Put(KEY, LARGE + b"2", first)])[KEY]
    with pytest.raises(ContentionError):
        aws.store.commit([Put(KEY, LARGE + b"3", first)])
    assert list(aws.objects().values()) == [LARGE + b"2"]

    aws.store.commit([Delete(KEY, second)])

    assert (aws.objects(), aws.store.count("n|bodies")) == ({}, 0)


def test_bodies_that_a_crash_orphans_are_tidied_away(aws):
    class Dying(Wrapper):
        def delete_object(self, **_):
            raise SystemExit

    first = aws.store.commit([Put(KEY, LARGE, ABSENT)])[KEY]
    with pytest.raises(SystemExit):
        store_with(aws, s3=Dying(aws.deployment.s3)).commit([Put(KEY, LARGE + b"2", first)])
    aws.store.tidy(aws.clock.now())
    assert len(aws.objects()) == 2

    aws.store.tidy(aws.clock.now() + 21 * MINUTE)

    assert list(aws.objects().values()) == [get_one(aws.store, KEY).body] == [LARGE + b"2"]


def test_a_read_survives_the_replacement_of_the_body_it_is_about_to_fetch(aws):
    revisions = [aws.store.commit([Put(KEY, LARGE, ABSENT)])[KEY]]

    class Overtaken(Wrapper):
        def get_object(self, **request):
            if revisions:
                aws.store.commit([Put(KEY, LARGE + b"2", revisions.pop())])
            return self.real.get_object(**request)

    assert get_one(store_with(aws, s3=Overtaken(aws.deployment.s3)), KEY).body == LARGE + b"2"


def test_unprocessed_keys_are_asked_for_again(aws):
    class Stingy(Wrapper):
        def batch_get_item(self, **request):
            ((table, wanted),) = request["RequestItems"].items()
            answer = self.real.batch_get_item(RequestItems={table: {**wanted, "Keys": wanted["Keys"][:1]}})
            return answer | {
                "UnprocessedKeys": {table: {**wanted, "Keys": wanted["Keys"][1:]}} if wanted["Keys"][1:] else {}
            }

    keys = [Key("t|1", name) for name in "abc"]
    aws.store.commit([Put(key, b"") for key in keys])

    assert set(store_with(aws, dynamodb=Stingy(aws.deployment.dynamodb)).get(keys)) == set(keys)


def test_a_newer_item_is_refused(aws):
    row = {"pk": {"S": "t|1"}, "sk": {"S": "a"}, "rev": {"S": "1"}, "format": {"N": "99"}, "body": {"B": b"x"}}
    aws.deployment.dynamodb.put_item(TableName=aws.deployment.values["Table"], Item=row)

    with pytest.raises(ConfigurationError, match=r"format 99.*upgrade"):
        aws.store.get([KEY])


def test_a_table_refuses_another_embedder_at_start(aws):
    settings = Settings(aws.deployment.environment | {"MEMLINE_EMBEDDER": "default"})

    with pytest.raises(ConfigurationError, match=r"hashing-384.*all-MiniLM-L6-v2"):
        aws_ports(settings)


def test_an_index_that_is_unreachable_or_gone_is_never_an_empty_answer(deployment):
    deployment.environment["MEMLINE_INDEX_PREFIX"] = prefix = deployment.values["Table"]
    aws = AwsBackend(deployment)
    client = aws.client()
    client.add("s", notes("m1"))
    assert client.query("s", "note").degraded == []
    aws.settle()

    aws.opensearch.indices.delete(index=f"{prefix}-384-v{FORMAT}")
    gone = client.query("s", "note")
    aws.index.real = aws_ports(
        Settings(deployment.environment | {"MEMLINE_OPENSEARCH_URL": "http://127.0.0.1:1"})
    ).index
    unreachable = client.query("s", "note")

    assert (ids(gone), gone.degraded) == (ids(unreachable), unreachable.degraded) == (["m1"], ["index"])
    with pytest.raises(UnavailableError):
        client.query("s", "absent", mode="keyword")


def test_no_metadata_grows_the_mapping(aws, index_prefix):
    client = aws.client()
    client.add("s", "plain")
    aws.settle()
    before = aws.opensearch.indices.get_mapping(index=f"{index_prefix}-384")

    client.add(
        "s", [{"content": "x", "metadata": {f"k{n}": n for n in range(3000)}}, {"content": "x", "metadata": {"k1": {}}}]
    )
    aws.settle()

    assert (aws.indexed(aws.scope("s")), aws.opensearch.indices.get_mapping(index=f"{index_prefix}-384")) == (3, before)


def test_a_stream_batch_that_keeps_failing_reaches_its_dead_letters_and_then_the_sweeper(aws):
    aws.index.down = True
    aws.client().add("s", notes("m1"))
    aws.settle()
    letters = aws.deployment.sqs.receive_message(QueueUrl=aws.deployment.values["StreamDeadLetters"])
    assert "startSequenceNumber" in letters["Messages"][0]["Body"]

    aws.index.down = False
    aws.sweep_after(60)

    assert aws.indexed(aws.scope("s")) == 1


def test_a_message_whose_store_stays_down_reaches_the_dead_letters(aws):
    def fail(_):
        raise UnavailableError("the store is switched off")

    aws.store.before_commit = fail
    aws.send({"type": "add", "event_id": "e1", "memories": notes("m1")})

    aws.run_events()

    assert ['"e1"' in body for body, _ in aws.dead_letters()] == [True]
