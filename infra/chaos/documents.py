"""Operations on documents, each of whose paragraphs becomes a chunk."""

import base64
import time

from infra.chaos.caller import Caller, Operation
from infra.chaos.model import LOST, MARKER

NAMES = ("manual", "policy")


class Documents:
    def __init__(self, caller: Caller) -> None:
        self._caller, self._verdict, self._random = caller, caller.verdict, caller.random
        self._texts: dict[str, str] = {}

    def weights(self) -> dict[Operation, float]:
        return {self.put_document: 1.5, self.delete_document: 0.5, self.read_document: 1}

    def put_document(self) -> None:
        """It creates or replaces. The old version stands until the event is done."""
        caller, name = self._caller, self._random.choice(NAMES)
        paragraphs = [f"{caller.sentence()}. This is written down here, so that it is not forgotten." for _ in range(2)]
        body = {"text": "\n\n".join(paragraphs), "format": "text", "chunk_size": 120, "chunk_overlap": 0}
        event_id = caller.write("PUT", f"{caller.home}/documents/{name}", body)["event_id"]
        for _ in caller.patiently("a document"):
            if caller.is_done(event_id):
                break
        self._verdict.bury(self._texts.get(name))
        self._texts[name] = "\n\n".join(paragraphs)
        self._check_chunks(name)

    def delete_document(self) -> bool:
        if not self._texts:
            return False
        name = self._random.choice(sorted(self._texts))
        self._caller.write("DELETE", f"{self._caller.home}/documents/{name}")
        self._verdict.bury(self._texts.pop(name))
        return True

    def _check_chunks(self, name: str) -> None:
        chunks = " ".join(memory["content"] for memory in self._caller.own_memories(document=name))
        self._verdict.check_texts("chunks", MARKER.findall(self._texts.get(name, "")), MARKER.findall(chunks))

    def read_document(self, name: str | None = None) -> None:
        caller, name = self._caller, name or self._random.choice(NAMES)
        self._check_chunks(name)
        if name in self._texts:
            caller.read_pages("export of a document", f"{caller.home}/export/documents/{name}", "records")
            began, answer = time.monotonic(), caller.read("source", f"{caller.home}/documents/{name}/content")
            source = base64.b64decode(answer["content_base64"]).decode()
            self._verdict.check_text("source", caller.tenant, source, began)
            if source != self._texts[name]:
                self._verdict.found(LOST, f"the document {caller.tenant}/{caller.name}/{name} is {source!r}")

    def erased(self) -> None:
        while self._texts:
            self._verdict.bury(self._texts.popitem()[1])

    def finish(self) -> None:
        for name in NAMES:
            self.read_document(name)
