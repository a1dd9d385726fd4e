"""python -m examples.agentmemory_program TEXT...: stores statements and answers questions, as with agentmemory."""

import os
import sys

from memline.integrations.agentmemory import (  # Was: from agentmemory import ...
    create_event,
    create_unique_memory,
    get_events,
    increment_epoch,
    search_memory,
)

os.environ.setdefault("MEMLINE_DATA", "memline-data")  # MEMLINE_URL comes first, if it is set.

epoch = increment_epoch()
for text in sys.argv[1:]:
    create_event(f"The user said: {text}")
    if text.endswith("?"):
        for memory in search_memory("facts", text, n_results=1):
            print(f"{memory['document']} (distance {memory['distance']:.1f})")
    else:
        create_unique_memory("facts", text, {"speaker": "Noor"})

print(f"Events in epoch {epoch}: {len(get_events(epoch))}")
