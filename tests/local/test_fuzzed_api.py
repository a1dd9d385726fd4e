"""Schemathesis, with the committed OpenAPI file, against the local server. Generated webhooks lead nowhere."""

import os
import re
import subprocess

import pytest

import memline
from infra.stack.processes import ROOT
from tests.support.chat import scripted_model
from tests.support.servers import serving_app
from tests.support.shorthand import notes, said

pytestmark = pytest.mark.slow

# Most requests name things that exist, or they would end at the check of a name.
CONFIGURATION = """
[dictionaries.names]
values = ["s"]

[parameters]
"path.space" = { dictionary = "names", probability = 0.9 }
"path.thread" = { dictionary = "names", probability = 0.9 }
"path.block" = { dictionary = "names", probability = 0.9 }
"path.agent" = { dictionary = "names", probability = 0.9 }
"""


def test_no_generated_request_gets_a_500_or_an_answer_outside_the_schema(tmp_path, embedded):
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with scripted_model() as model, serving_app(embedded.app) as url, embedded.workers_running():
        embedded.plug(chat=model.adapter())
        key = embedded.key()
        with memline.Client(url, key) as client:
            client.add("s", notes("0", "a", metadata={"n": 1}))
            client.threads.append("s", "s", said("one", "two"), remember=True)
            client.agents.create("s", "s", blocks=["s"])
        options = {
            "url": url,
            "header": f"Authorization: Bearer {key}",
            "checks": "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
            "phases": os.environ.get("SCHEMATHESIS_PHASES", "fuzzing"),
            "max-examples": os.environ.get("SCHEMATHESIS_EXAMPLES", "10"),
            "seed": "1",
            "request-timeout": "120",
            "suppress-health-check": "all",
            "generation-database": "none",
        }
        command = [ROOT / ".tools/schemathesis/bin/schemathesis", "run", ROOT / "infra/openapi.json"]
        command += [f"--{name}={value}" for name, value in options.items()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    print(done.stdout[-1500:])
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 200
