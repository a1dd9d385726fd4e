"""`make deploy`: `sam deploy` of what was built, and then what to do next."""

import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import click

from infra.build.package import BUILD, SAM
from infra.stack.processes import ROOT

_NEXT = """
Memline is at {url}

  export AWS_DEFAULT_REGION={region}{profile}
  export MEMLINE_URL={url}
  export MEMLINE_API_KEY=$({memline} keys create --stack {stack})
  {memline} doctor --stack {stack}
"""


def _saved(config: Path) -> dict[str, Any]:
    saved = tomllib.loads(config.read_text()).get("default", {}) if config.exists() else {}
    return {
        name: value
        for part in ("global", "deploy")
        for name, value in saved.get(part, {}).get("parameters", {}).items()
    }


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--stack-name")
@click.option("--region")
@click.option("--profile")
@click.option("--config-file", type=Path, default=ROOT / "samconfig.toml")
@click.option("--template-file", type=Path, default=BUILD / "template.yaml")
@click.argument("others", nargs=-1, type=click.UNPROCESSED)
def main(config_file: Path, template_file: Path, others: tuple[str, ...], **named: str | None) -> None:
    """Deploy. Other options go to `sam deploy`. With no stack named or saved, it asks its questions."""
    given = {name: value for name, value in named.items() if value}
    guided = "stack_name" not in _saved(config_file) | given
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]
    options += ["--guided", "--stack-name=memline"] if guided else ["--no-fail-on-empty-changeset"]
    if guided and not config_file.exists():  # Or SAM saves the answers in the build, which the next one replaces.
        config_file.write_text("version = 0.1\n")
    options += [f"--config-file={config_file.absolute()}"] if config_file.exists() else []
    options += [] if "s3_bucket" in _saved(config_file) or any("--s3-bucket" in o for o in others) else ["--resolve-s3"]
    command = [str(SAM), "deploy", f"--template-file={template_file}", "--capabilities=CAPABILITY_IAM"]
    if status := subprocess.run([*command, *options, *others], cwd=ROOT, check=False).returncode:
        sys.exit(status)
    _explain(_saved(config_file) | given)


def _explain(chosen: dict[str, Any]) -> None:
    import boto3

    if not (stack := chosen.get("stack_name")):
        click.echo("The URL is the output ApiUrl above. Make the first key with: memline keys create --stack NAME")
        return
    session = boto3.Session(region_name=chosen.get("region"), profile_name=chosen.get("profile"))
    (described,) = session.client("cloudformation").describe_stacks(StackName=stack)["Stacks"]
    outputs = {output["OutputKey"]: output["OutputValue"] for output in described.get("Outputs", [])}
    if "ApiUrl" not in outputs:
        raise click.ClickException(f"the stack {stack} was not created")
    profile = f" AWS_PROFILE={chosen['profile']}" if "profile" in chosen else ""
    where = {"stack": stack, "region": session.region_name, "profile": profile}
    click.echo(_NEXT.format(url=outputs["ApiUrl"], memline=".venv/bin/memline", **where))


if __name__ == "__main__":
    main()
