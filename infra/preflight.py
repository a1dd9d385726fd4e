"""What would make a deployment fail in this account, found before anything is built there."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import click
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, NoRegionError

from memline.adapters.aws.clients import error_code

UNRESERVED_MINIMUM = 100
"""Lambda refuses a reservation that leaves an account less. A new account often has 10 in all."""

_NEEDS_A_PERSON = {
    "ROLLBACK_FAILED": "delete it in the CloudFormation console",
    "DELETE_FAILED": "delete it in the CloudFormation console",
    "UPDATE_ROLLBACK_FAILED": "run aws cloudformation continue-update-rollback",
}


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    """Each would fail the deployment."""
    warnings: list[str] = field(default_factory=list)
    overrides: dict[str, str] = field(default_factory=dict)
    """Parameters whose defaults this account cannot take."""
    delete_first: bool = False
    """Whether the stack is the empty shell of a failed first deployment, which CloudFormation cannot update."""
    new_embedder: str | None = None
    """The embedder that an existing stack is to change to."""
    leaves_opensearch: bool = False
    """Whether an existing stack is to lose its domain, so that its index must move first."""


class Preflight:
    """Only reads. `client` returns the boto3 client for a service."""

    def __init__(
        self, client: Callable[[str], Any], stack: str, defaults: Mapping[str, str], chosen: Mapping[str, str]
    ) -> None:
        self._client, self._stack, self._defaults, self._chosen = client, stack, defaults, chosen
        self._deployed: dict[str, str] = {}
        self._findings = Findings()

    def run(self) -> Findings:
        """A check that the caller may not make is a warning: the deployment may still work."""
        checks = {
            "the stack": self._check_stack,
            "Lambda's concurrency": self._check_concurrency,
            "OpenSearch's versions": self._check_opensearch,
            "the secrets": self._check_secrets,
            "Bedrock's models": self._check_models,
        }
        for subject, check in checks.items():
            try:
                check()
            except (NoCredentialsError, NoRegionError) as error:
                raise click.ClickException(f"AWS cannot be asked: {error}") from error
            except (BotoCoreError, ClientError) as error:
                self._findings.warnings.append(f"Could not check {subject}: {error}")
        return self._findings

    def _value(self, parameter: str) -> str:
        """SAM keeps a deployed stack's value where none is given."""
        return {**self._defaults, **self._deployed, **self._chosen}[parameter]

    def _check_stack(self) -> None:
        cloudformation = self._client("cloudformation")
        if not (found := _unless("ValidationError", cloudformation.describe_stacks, StackName=self._stack)):
            return
        stack = found["Stacks"][0]
        if (status := stack["StackStatus"]) == "ROLLBACK_COMPLETE":
            self._findings.delete_first = True
        elif status in _NEEDS_A_PERSON:
            self._findings.problems.append(f"The stack {self._stack} is in {status}; {_NEEDS_A_PERSON[status]}.")
        elif status not in ("REVIEW_IN_PROGRESS", "DELETE_COMPLETE"):
            if status.endswith("_IN_PROGRESS"):
                self._findings.problems.append(f"The stack {self._stack} is in {status}; wait until that has ended.")
            self._deployed = {p["ParameterKey"]: p["ParameterValue"] for p in stack.get("Parameters", ())}
            if self._deployed.get("Embedder") not in (None, self._value("Embedder")):
                self._findings.new_embedder = self._value("Embedder")
            if self._value("OpenSearch") == "none" and self._deployed.get("OpenSearch") not in (None, "none"):
                self._check_leaving_opensearch()

    def _check_leaving_opensearch(self) -> None:
        if "Alarms" not in self._deployed:  # The release that has this parameter is the first that can move its index.
            self._findings.problems.append(
                f"The stack {self._stack} runs an earlier release. Deploy this one with OpenSearch as it is, "
                "and then again with OpenSearch=none."
            )
        elif self._value("OpenSearchUrl"):
            self._findings.problems.append('OpenSearch=none needs OpenSearchUrl="" too.')
        self._findings.leaves_opensearch = True

    def _check_concurrency(self) -> None:
        wanted = self._value("IndexerConcurrency")
        if not wanted.isdecimal():
            self._findings.problems.append(f"IndexerConcurrency must be a whole number, not {wanted!r}.")
            return
        if (more := int(wanted) - int(self._deployed.get("IndexerConcurrency", "0"))) <= 0:
            return
        unreserved = self._client("lambda").get_account_settings()["AccountLimit"]["UnreservedConcurrentExecutions"]
        if unreserved - more >= UNRESERVED_MINIMUM:
            return
        cause = f"The account has {unreserved} unreserved Lambda executions, too few to reserve {more} for the indexer"
        if wanted == self._defaults["IndexerConcurrency"]:
            self._findings.overrides["IndexerConcurrency"] = fallback = self._deployed.get("IndexerConcurrency", "0")
            self._findings.warnings.append(f"{cause}, so IndexerConcurrency is {fallback}. Ask for a higher quota.")
        else:
            self._findings.problems.append(f"{cause}. Set IndexerConcurrency=0, or ask for a higher quota.")

    def _check_opensearch(self) -> None:
        version = self._value("OpenSearchVersion")
        if self._value("OpenSearch") in ("none", "existing"):
            return
        client = self._client("opensearch")
        page = client.list_versions()
        versions = page["Versions"]
        while token := page.get("NextToken"):
            page = client.list_versions(NextToken=token)
            versions += page["Versions"]
        if version not in (*versions, self._deployed.get("OpenSearchVersion")):
            offered = ", ".join(name for name in versions if name.startswith("OpenSearch_"))
            self._findings.problems.append(f"The region has no {version}. Set OpenSearchVersion to one of: {offered}.")

    def _check_secrets(self) -> None:
        for parameter in ("EmbedderKeySecret", "ChatKeySecret"):
            # A reference may go on after the name, with a JSON key or a version.
            parts = self._value(parameter).split(":")
            name = ":".join(parts[:7]) if parts[0] == "arn" else parts[0]
            if name and not _unless(
                "ResourceNotFoundException", self._client("secretsmanager").describe_secret, SecretId=name
            ):
                self._findings.problems.append(f"{parameter} names the secret {name}, which the region does not have.")

    def _check_models(self) -> None:
        for parameter in ("Embedder", "Reranker", "ChatModel"):
            kind, _, model = self._value(parameter).partition("?")[0].partition(":")
            if kind == "bedrock":
                self._check_model(parameter, model)

    def _check_model(self, parameter: str, model: str) -> None:
        if model.startswith("arn:") and "foundation-model/" not in model and "inference-profile/" not in model:
            return  # Provisioned or imported, and so already the account's own.
        bedrock, unknown = self._client("bedrock"), "ResourceNotFoundException ValidationException"
        if profile := _unless(unknown, bedrock.get_inference_profile, inferenceProfileIdentifier=model):
            model = profile["models"][0]["modelArn"]
        elif not (found := _unless(unknown, bedrock.get_foundation_model, modelIdentifier=model)):
            self._findings.problems.append(f"{parameter} names {model}, which Bedrock does not have in the region.")
            return
        elif "ON_DEMAND" not in found["modelDetails"].get("inferenceTypesSupported", ["ON_DEMAND"]):
            self._findings.problems.append(
                f"The region serves {model} only through an inference profile. Give {parameter} the profile's id, "
                "from aws bedrock list-inference-profiles."
            )
            return
        model_id = model.rpartition("/")[2]
        access = bedrock.get_foundation_model_availability(modelId=model_id)
        if access["agreementAvailability"]["status"] != "AVAILABLE" or access["authorizationStatus"] != "AUTHORIZED":
            self._findings.warnings.append(
                f"The account may not use {model_id} yet, and the functions cannot subscribe to it in AWS Marketplace. "
                "See docs/deployment.md#bedrock."
            )


def _unless(codes: str, call: Callable[..., Any], **parameters: Any) -> Any:
    """Return the call's answer, or None if it fails with one of the space-separated codes."""
    try:
        return call(**parameters)
    except ClientError as error:
        if error_code(error) in codes.split():
            return None
        raise
