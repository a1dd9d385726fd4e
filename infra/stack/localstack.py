"""`make test-localstack`: the AWS tests on the LocalStack at AWS_ENDPOINT_URL, or else on one without Docker.

Without Docker, LocalStack has SQS, S3 and EventBridge. Its DynamoDB is a separate download, so MiniStack
stands in for that.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from infra.stack.processes import OFFLINE, ROOT, free_port, serving


@contextmanager
def localstack() -> Iterator[str]:
    address = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory(prefix="memline-localstack-") as folder:
        environment = OFFLINE | {
            "PATH": os.defpath,
            "HOME": folder,
            "FILESYSTEM_ROOT": folder,
            "SERVICES": "events,s3,sqs",
            "GATEWAY_LISTEN": address,
            "LOCALSTACK_HOST": address,
            "SQS_ENDPOINT_STRATEGY": "dynamic",
            "SQS_DISABLE_CLOUDWATCH_METRICS": "1",
            # By default it reports usage, fetches a certificate, serves DNS and looks for Docker.
            "DISABLE_EVENTS": "1",
            "SKIP_SSL_CERT_DOWNLOAD": "1",
            "DNS_ADDRESS": "0",
            "OVERRIDE_IN_DOCKER": "0",
            "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
        }
        command = [str(ROOT / ".tools/localstack/bin/python"), "-m", "localstack.runtime.main"]
        with serving(
            command, f"http://{address}/_localstack/health", Path(folder) / "log", env=environment, cwd=folder
        ):
            yield f"http://{address}"


def main(arguments: list[str]) -> int:
    with ExitStack() as stack:
        endpoints = {}
        if not os.environ.get("AWS_ENDPOINT_URL"):
            variables = (f"AWS_ENDPOINT_URL_{service}" for service in ("EVENTBRIDGE", "S3", "SQS"))
            endpoints = dict.fromkeys(variables, stack.enter_context(localstack()))
            print("SQS, S3 and EventBridge are LocalStack's. DynamoDB is MiniStack's.", flush=True)
        print("The inbox's test is left out: LocalStack's S3 has no conditional delete.", flush=True)
        arguments = ["--deselect", "tests/behaviour/test_documents.py::test_a_file_in_the_inbox", *arguments]
        # The packaging tests deploy to an emulator of their own.
        command = [sys.executable, "-m", "pytest", "-m", "aws", "--ignore", "tests/packaging", *arguments]
        return subprocess.run(command, cwd=ROOT, env=os.environ | endpoints, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
