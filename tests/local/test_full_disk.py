"""`memline serve` on a file system of 16 MiB, which only it can see."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

import memline
from infra.stack.processes import run
from tests.support.servers import printing_server, url_and_key
from tests.support.shorthand import ids

pytestmark = pytest.mark.slow


@pytest.fixture
def on_a_small_disk(tmp_path):
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"']
    with suppress(FileNotFoundError):
        if subprocess.run([*prefix, tmp_path, "true"], check=False).returncode == 0:
            return [*prefix, tmp_path]
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("this system gives no private mounts")


def test_a_full_disk_is_a_clear_503_and_damages_nothing(on_a_small_disk, tmp_path):
    serve = ["memline", "serve", "--data", tmp_path / "data", "--port", "0", "--embedder", "hashing"]
    with printing_server(serve, "Serving", prefix=on_a_small_disk) as (process, printed):
        url, key = url_and_key(printed)
        client, disk = memline.Client(url, key, retries=0), Path(f"/proc/{process.pid}/root{tmp_path}")
        (disk / "ballast").write_bytes(bytes(13_000_000))
        acknowledged = []
        for number in range(1000):
            pair = [{"id": f"{number}-{half}", "content": f"word{number} " * 1000} for half in "ab"]
            headers = {"Authorization": f"Bearer {key}"}
            answer = httpx.post(f"{url}/v1/spaces/s/memories", json={"memories": pair}, headers=headers, timeout=60)
            if answer.status_code != 202:
                break
            acknowledged += [memory["id"] for memory in pair]

        assert (answer.status_code, answer.json()["code"]) == (503, "store_unavailable")
        assert answer.json()["detail"] == "the disk that holds the data folder is full"
        assert ids(client.list("s")) == acknowledged != []
        assert set(ids(client.query("s", "word0", mode="keyword"))) == {"0-a", "0-b"}

        (disk / "ballast").unlink()
        assert client.add("s", pair, wait=True).indexed
        inside = ["nsenter", "--target", str(process.pid), "--user", "--mount", "--preserve-credentials"]
        run(
            [
                *inside,
                sys.executable,
                "-m",
                "memline",
                "backup",
                "--data",
                tmp_path / "data",
                "--output",
                f"{tmp_path}-copy",
            ]
        )

    assert "PROBLEM" not in run([sys.executable, "-m", "memline", "doctor", "--data", f"{tmp_path}-copy"])
    with memline.connect(f"{tmp_path}-copy") as copy:
        assert ids(copy.list("s")) == acknowledged + [memory["id"] for memory in pair]
