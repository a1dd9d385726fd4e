"""The template agrees with the code."""

import json
import re

from openapi_spec_validator import validate

from infra.stack.processes import ROOT
from infra.stack.template import nested, resources_of
from memline.api.app import openapi
from memline.domain import limits
from memline.domain.time import SECOND
from memline.ports.queue import LAST_DELIVERY, MAX_DELIVERIES
from memline.service.storage.idempotency import KEPT
from memline.service.upkeep.erase import LONGEST_REQUEST

FUNCTIONS = resources_of("AWS::Serverless::Function")
QUEUES = resources_of("AWS::SQS::Queue")


def test_every_handler_is_deployed_and_none_outlasts_an_erase():
    handlers = {str(path.parent.relative_to(ROOT)) for path in ROOT.glob("functions/*/handler.py")}

    assert {function["CodeUri"] for function in FUNCTIONS.values()} == handlers
    assert max(function["Timeout"] for function in FUNCTIONS.values()) * SECOND < LONGEST_REQUEST


def test_queues_give_their_functions_time_and_are_outlived_by_idempotency_records():
    for name in ("Ingest", "Jobs", "Parser"):
        function = FUNCTIONS[f"{name}Function"]
        queue = QUEUES[function["Events"]["Queue"]["Properties"]["Queue"]["Fn::GetAtt"][0]]
        assert queue["VisibilityTimeout"] >= 6 * function["Timeout"]
        assert queue["RedrivePolicy"]["maxReceiveCount"] == LAST_DELIVERY > MAX_DELIVERIES
    assert QUEUES["AgentsQueue"]["VisibilityTimeout"] > FUNCTIONS["AgentsFunction"]["Timeout"]
    assert QUEUES["EventsQueue"]["MaximumMessageSize"] == limits.EVENT_BYTES
    assert max(queue.get("MessageRetentionPeriod", 0) for queue in QUEUES.values()) * SECOND < KEPT


def test_every_alarm_leads_to_its_section_of_the_runbook_and_every_function_has_one():
    alarms = resources_of("AWS::CloudWatch::Alarm", nested("Monitoring"))
    sections = {alarm["AlarmDescription"].partition("docs/runbook.md#")[2] for alarm in alarms.values()}

    assert sections <= set(re.findall(r"^### (.+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE))
    assert {f"{function}Alarm" for function in FUNCTIONS} <= alarms.keys()


def test_a_function_may_loop_if_and_only_if_it_queues_work_for_itself():
    def queues(role, action):
        statements = role["Policies"][0]["PolicyDocument"]["Statement"]
        return set(
            re.findall(r"\w+Queue", json.dumps([s["Resource"] for s in statements if action in s.get("Action", ())]))
        )

    roles = resources_of("AWS::IAM::Role", nested("Roles"))
    looping = {n for n, role in roles.items() if queues(role, "sqs:SendMessage") & queues(role, "sqs:ReceiveMessage")}

    assert looping
    assert {f"{name}Function" for name in looping} == {
        name for name, function in FUNCTIONS.items() if function.get("RecursiveLoop") == "Allow"
    }


def test_the_stream_carries_no_text():
    assert resources_of("AWS::DynamoDB::Table")["Table"]["StreamSpecification"] == {"StreamViewType": "KEYS_ONLY"}


def test_the_openapi_document_is_valid_and_describes_bodies():
    document = json.loads(openapi())

    validate(document)
    assert "QueryRequest" in json.dumps(document["paths"]["/v1/spaces/{space}/query"]["post"]["requestBody"])
    assert "similarity" in document["components"]["schemas"]["Hit"]["properties"]
