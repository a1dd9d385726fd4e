"""Where a session is kept. Stored threads depend on these names, so they never change."""

import re

from memline.domain import limits
from memline.domain.digest import digest
from memline.domain.errors import InvalidInputError

FORMAT = "agent-framework"
HISTORY_SOURCE = "memline"

# Every character of a name but "~", which marks the derived ones.
_OTHER_CHARACTERS = re.compile(r"[^A-Za-z0-9._:@+=-]+")
_HINT_CHARACTERS = 48


def thread_name(session_id: str, *, source_id: str = HISTORY_SOURCE) -> str:
    """Return the name of the thread that holds a session. No two sessions, and no two sources, share one.

    An id that is a valid name and has no "~" is its own name. Any other gets a readable start, "~" and a digest.
    """
    if not isinstance(session_id, str) or not session_id:
        raise InvalidInputError("must be a text that is not empty", field="session_id")
    hint = _OTHER_CHARACTERS.sub("-", session_id)
    if source_id == HISTORY_SOURCE and hint == session_id and len(hint) <= limits.NAME_CHARACTERS and hint.strip("."):
        return session_id
    parts = (part.encode(errors="surrogatepass") for part in (source_id, session_id))
    return f"{hint[:_HINT_CHARACTERS]}~{digest(*parts)}"
