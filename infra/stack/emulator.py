"""MiniStack, which stands in for DynamoDB, SQS and S3."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from infra.stack.processes import OFFLINE, ROOT, CannotStartError, free_port, serving

PROGRAM = ROOT / ".tools/ministack/bin/ministack"


@contextmanager
def ministack() -> Iterator[str]:
    """Yield the endpoint of a fresh emulator."""
    if not PROGRAM.exists():
        raise CannotStartError("MiniStack is not installed; `make test` and `make stack` install it")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(prefix="memline-ministack-") as folder:
        # By default it listens on every interface, opens further ports and tidies Docker's containers.
        environment = OFFLINE | {
            "PATH": os.defpath,
            "HOME": folder,
            "TMPDIR": folder,
            "BIND_HOST": "127.0.0.1",
            "MINISTACK_HOST": "127.0.0.1",
            "GATEWAY_PORT": str(port),
            "SFTP_ENABLED": "0",
            "IOT_MTLS_ENABLED": "0",
            "DOCKER_HOST": f"unix://{folder}/no-docker.sock",
            "LOG_LEVEL": "WARNING",
        }
        with serving([PROGRAM], f"{url}/_ministack/health", Path(folder) / "log", env=environment, cwd=folder):
            yield url
