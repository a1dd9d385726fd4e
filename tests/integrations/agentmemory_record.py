"""Runs the scenario on the real agentmemory packages, and rewrites what the drop-in is compared with."""

import json
import os
import tempfile
from pathlib import Path

import memline
from infra.stack.processes import OFFLINE, ROOT, run
from tests.integrations import agentmemory_scenario

RECORDED = Path(__file__).with_name("agentmemory_recorded.json")
VERSIONS = ("0.3.1", "0.4.8")


def record(version):
    with tempfile.TemporaryDirectory() as folder, memline.connect(Path(folder, "data"), embedder="hashing") as client:
        vectors = {text: client.embed(text or "nothing").vector for text in agentmemory_scenario.TEXTS}
        Path(folder, "vectors.json").write_text(json.dumps(vectors))
        python = ROOT / f".tools/agentmemory-{version}/bin/python"
        run([python, agentmemory_scenario.__file__, version], cwd=folder, env={"PATH": os.defpath, **OFFLINE})
        return json.loads(Path(folder, "seen.json").read_text())


if __name__ == "__main__":
    lines = [
        f"{json.dumps(f'{version} {step}')}: {json.dumps(seen, sort_keys=True)}"
        for version in VERSIONS
        for step, seen in record(version).items()
    ]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
