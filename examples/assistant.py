"""python -m examples.assistant: the assistant of docs/guide.md, from a first message to export and erase."""

import memline

memory = memline.connect("memline-data")  # Or a server's URL, with api_key=.
ana, ben = memline.space_for("auth0|64ab"), memline.space_for("google|1077")


def model(messages: list[dict[str, str]]) -> str:
    """Stand in for a chat model. The messages are in OpenAI's format."""
    return "Noted."


def chat(space: str, thread: str, text: str) -> str:
    """Answer a message, and return the system message that the model was given."""
    memory.threads.append(space, thread, {"role": "user", "content": text}, remember=True)
    context = memory.threads.context(space, thread, 4000, system="You are a helpful assistant.")
    memory.threads.append(space, thread, {"role": "assistant", "content": model(context.messages)})
    return str(context.messages[0]["content"])


chat(ana, "january", "I live in Chicago.")
chat(ana, "january", "I'm vegetarian, by the way.")
chat(ana, "march", "My phone number is 555-0142.")
chat(ana, "june", "We moved to Denver last week.")
chat(ben, "monday", "I live in Lisbon.")

told = chat(ana, "today", "Where do I live?")
assert told.index("Chicago") < told.index("Denver")  # Oldest first, with a note that the later is true.
assert "Lisbon" not in told  # That is Ben's.

assert "vegetarian" in chat(ana, "today", "Suggest a dinner place.")
assert "<memories>" not in chat(ana, "today", "What is the capital of Mongolia?")

facts = memory.profile(ana).facts
print(facts[0].content)  # We moved to Denver last week.

phone = next(fact for fact in facts if "555-0142" in fact.content)
memory.forget(ana, phone.sources, everywhere=True)
print(memory.threads.read(ana, "march")[0].message["content"])  # [redacted]

exported = memory.export_file("ana.jsonl", space=ana)
print(exported.records["message"], "messages")  # 14 messages

receipt = memory.erase(ana, wait=60)
print(receipt.status)  # done

assert memory.recall(ana, "Where do I live?").prompt == ""
assert "Lisbon" in memory.recall(ben, "Where do I live?").prompt
memory.close()
