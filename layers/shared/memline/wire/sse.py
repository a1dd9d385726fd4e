"""Server-sent events that hold only data."""

import re

CONTENT_TYPE = "text/event-stream"
KEEP_ALIVE = b": waiting\n\n"


def event_bytes(data: str) -> bytes:
    """Return the bytes of one event. The data must be one line, as compact JSON is."""
    return f"data: {data}\n\n".encode()


class EventReader:
    """Reads events from a stream of bytes. As text, lines would also break at characters that JSON leaves unescaped."""

    def __init__(self) -> None:
        self._rest = b""
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[str]:
        *lines, self._rest = re.split(rb"\r?\n", self._rest + chunk)
        complete = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif not line and self._data:
                complete.append(b"\n".join(self._data).decode(errors="replace"))
                self._data = []
        return complete
