"""`make deploy` looks at the account first. The clients are real, so botocore checks requests and stubs."""

import re
from datetime import UTC, datetime
from functools import cache

import click
import pytest
from botocore.stub import Stubber
from click.testing import CliRunner

from infra.deploy import _ask, prepare, read_overrides, split_overrides
from infra.preflight import Preflight
from infra.stack.template import template
from memline.adapters.aws.clients import aws_client

DEFAULTS = {name: str(parameter["Default"]) for name, parameter in template()["Parameters"].items()}
MODEL_ARN = "arn:aws:bedrock:eu-west-1::foundation-model/cohere.embed-v4:0"


class Account:
    def __init__(self, status=None, deployed=None, unreserved=1000):
        self.stub = cache(self._stub)
        self.stack(status, deployed or {})
        self.stub("lambda").add_response(
            "get_account_settings", {"AccountLimit": {"UnreservedConcurrentExecutions": unreserved}}
        )
        self.stub("opensearch").add_response("list_versions", {"Versions": ["OpenSearch_2.19"], "NextToken": "more"})
        self.stub("opensearch").add_response("list_versions", {"Versions": [DEFAULTS["OpenSearchVersion"]]})

    def _stub(self, service):
        stubber = Stubber(aws_client(service))
        stubber.activate()
        return stubber

    def stack(self, status, deployed):
        if status is None:
            return self.stub("cloudformation").add_client_error("describe_stacks", "ValidationError")
        parameters = [{"ParameterKey": name, "ParameterValue": value} for name, value in deployed.items()]
        stack = {"StackName": "m", "CreationTime": datetime.now(UTC), "StackStatus": status, "Parameters": parameters}
        return self.stub("cloudformation").add_response("describe_stacks", {"Stacks": [stack]})

    def check(self, **chosen):
        return Preflight(lambda service: self.stub(service).client, "m", DEFAULTS, chosen).run()

    def prepare(self, **chosen):
        prepare(self.check(**chosen), self.stub("cloudformation").client, "m")


def test_an_account_with_room_gets_the_defaults_and_no_remarks():
    findings = Account().check()

    assert (findings.problems, findings.warnings, findings.overrides, findings.delete_first) == ([], [], {}, False)


@pytest.mark.parametrize("unreserved", [10, 103])
def test_a_new_account_deploys_without_the_default_reservation(unreserved):
    findings = Account(unreserved=unreserved).check()

    assert (findings.problems, findings.overrides) == ([], {"IndexerConcurrency": "0"})
    assert f"has {unreserved} unreserved" in findings.warnings[0]


@pytest.mark.parametrize(
    ("status", "chosen", "expected"),
    [
        (None, {"Embedder": "multilingual"}, None),
        ("UPDATE_COMPLETE", {}, None),
        ("UPDATE_COMPLETE", {"Embedder": "multilingual"}, "multilingual"),
    ],
)
def test_only_a_stack_that_has_another_embedder_is_to_change_it(status, chosen, expected):
    assert Account(status, {"Embedder": "hashing"}).check(**chosen).new_embedder == expected


@pytest.mark.parametrize(
    ("deployed", "leaves", "problem"),
    [
        ({"OpenSearch": "none", "Alarms": "true"}, False, None),
        ({"OpenSearch": "small", "Alarms": "true"}, True, None),
        ({"OpenSearch": "small"}, True, "runs an earlier release"),
        ({"OpenSearch": "existing", "OpenSearchUrl": "https://d", "Alarms": "true"}, True, 'OpenSearchUrl=""'),
    ],
)
def test_a_stack_that_is_to_lose_its_domain_must_move_its_index_first(deployed, leaves, problem):
    findings = Account("UPDATE_COMPLETE", deployed).check(OpenSearch="none", OpenSearchVersion="OpenSearch_9.9")

    assert findings.leaves_opensearch == leaves
    assert [problem in found for found in findings.problems] == ([True] if problem else [])


def test_the_questions_give_prices_and_leave_out_what_does_not_apply():
    @click.command()
    def ask():
        click.echo(_ask({"region": "eu-west-1"}, template()["Parameters"], {"OpenSearch": "none", "Alarms": "false"}))

    printed = CliRunner().invoke(ask, input="\n" * 30, catch_exceptions=False).output

    assert re.findall(r"^  (\w+) +\$ *(\d+)", printed, re.MULTILINE) == [
        *(("none", "0"), ("small", "29"), ("medium", "142"), ("production", "759"))
    ]
    assert ("Alarms cost $2.70 a month" in printed, 'OpenSearch="none"' in printed) == (True, True)
    assert ("OpenSearchUrl" in printed, "AlarmEmail" in printed) == (False, False)


def test_what_a_stack_has_reserved_already_is_not_asked_for_again():
    assert Account("UPDATE_COMPLETE", {"IndexerConcurrency": "4"}, unreserved=100).check().overrides == {}


@pytest.mark.parametrize(
    ("status", "chosen", "cause"),
    [
        (None, {"IndexerConcurrency": "950"}, "Set IndexerConcurrency=0"),
        (None, {"OpenSearchVersion": "OpenSearch_9.9"}, "one of: OpenSearch_2.19, OpenSearch_3"),
        ("ROLLBACK_COMPLETE", {"IndexerConcurrency": "many"}, "whole number"),
        ("ROLLBACK_IN_PROGRESS", {}, "wait until"),
        ("ROLLBACK_FAILED", {}, "delete it"),
        ("UPDATE_ROLLBACK_FAILED", {}, "continue-update-rollback"),
        (None, {"ChatKeySecret": "absent"}, "the secret absent"),
    ],
)
def test_what_would_fail_stops_the_deployment_with_its_cause(status, chosen, cause):
    account = Account(status)
    account.stub("secretsmanager").add_client_error("describe_secret", "ResourceNotFoundException")

    with pytest.raises(click.ClickException, match=cause):
        account.prepare(**chosen)


def test_the_shell_of_a_failed_first_deployment_is_deleted():
    account = Account("ROLLBACK_COMPLETE", {"IndexerConcurrency": "4"}, unreserved=10)
    account.stub("cloudformation").add_response("delete_stack", {}, {"StackName": "m"})
    account.stack("DELETE_COMPLETE", {})
    findings = account.check()

    prepare(findings, account.stub("cloudformation").client, "m")

    account.stub("cloudformation").assert_no_pending_responses()
    assert findings.overrides == {"IndexerConcurrency": "0"}


@pytest.mark.parametrize("status", ["UPDATE_ROLLBACK_COMPLETE", "CREATE_COMPLETE", "REVIEW_IN_PROGRESS"])
def test_no_other_stack_is_deleted(status):
    findings = Account(status).check()

    assert (findings.delete_first, findings.problems) == (False, [])


def test_a_check_that_the_caller_may_not_make_is_a_warning():
    account = Account()
    account.stub("secretsmanager").add_client_error("describe_secret", "AccessDeniedException")

    findings = account.check(ChatKeySecret="key")

    assert (findings.problems, "Could not check the secrets" in findings.warnings[0]) == ([], True)


@pytest.mark.parametrize(("agreement", "warnings"), [("AVAILABLE", 0), ("NOT_AVAILABLE", 1)])
def test_a_model_with_no_subscription_is_pointed_out(agreement, warnings):
    account, model = Account(), "cohere.embed-v4:0"
    names = dict.fromkeys(("inferenceProfileName", "inferenceProfileArn", "inferenceProfileId"), "p")
    profile = {**names, "models": [{"modelArn": MODEL_ARN}], "status": "ACTIVE", "type": "SYSTEM_DEFINED"}
    access = {"modelId": model, "agreementAvailability": {"status": agreement}, "authorizationStatus": "AUTHORIZED"}
    access |= dict.fromkeys(("entitlementAvailability", "regionAvailability"), "AVAILABLE")
    account.stub("bedrock").add_response("get_inference_profile", profile)
    account.stub("bedrock").add_response("get_foundation_model_availability", access, {"modelId": model})

    findings = account.check(Embedder=f"bedrock:eu.{model}?width=512")

    assert ["AWS Marketplace" in warning for warning in findings.warnings] == [True] * warnings


def test_a_model_that_needs_a_profile_or_does_not_exist_is_refused():
    account = Account()
    bedrock = account.stub("bedrock")
    details = {"modelArn": MODEL_ARN, "modelId": "m", "inferenceTypesSupported": ["INFERENCE_PROFILE"]}
    bedrock.add_client_error("get_inference_profile", "ValidationException")
    bedrock.add_response("get_foundation_model", {"modelDetails": details})
    bedrock.add_client_error("get_inference_profile", "ResourceNotFoundException")
    bedrock.add_client_error("get_foundation_model", "ValidationException")

    first, second = account.check(Embedder="bedrock:cohere.embed-v4:0", ChatModel="bedrock:nova").problems

    assert ("only through an inference profile" in first, "ChatModel names nova" in second) == (True, True)


@pytest.mark.parametrize(
    "given",
    [
        ["--parameter-overrides", "A=1", "B=x?y=z", "--debug"],
        ["--debug", '--parameter-overrides=A="1" B="x?y=z"'],
        ["--parameter-overrides", "ParameterKey=A,ParameterValue=1", "--debug", "--parameter-overrides", "B=x?y=z"],
    ],
)
def test_parameters_are_read_in_each_of_sams_forms(given):
    overrides, others = split_overrides(given)

    assert (read_overrides(overrides), others) == ({"A": "1", "B": "x?y=z"}, ["--debug"])
