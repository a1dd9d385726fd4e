"""Where a session is kept. Stored threads depend on these names, so they never change."""

from memline.integrations.names import MAIN_SOURCE, name_for

FORMAT = "agent-framework"
HISTORY_SOURCE = MAIN_SOURCE


def thread_name(session_id: str, *, source_id: str = HISTORY_SOURCE) -> str:
    """Return the name of the thread that holds a session. No two sessions, and no two sources, share one."""
    return name_for(session_id, "session_id", source=source_id)
