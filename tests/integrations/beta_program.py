"""Runs in the environment of agent-framework-core 1.0.0b260114: `beta_program.py SCENARIO JSON` prints JSON."""

import asyncio
import json
import sys

from agent_framework import (
    BaseChatClient,
    ChatMessage,
    ChatResponse,
    ChatResponseUpdate,
    FunctionCallContent,
    TextContent,
    use_function_invocation,
)

import memline
from memline.integrations import agent_framework as integration
from memline.integrations.agent_framework import MemlineChatMessageStore


def get_weather(city: str) -> dict:
    """Tell the weather in a city."""
    return {"city": city, "sky": "snow"}


@use_function_invocation
class ScriptedModel(BaseChatClient):
    received = ()

    def _answer(self, messages):
        self.received = [f"{m.role.value}: {m.text or ' '.join(c.type for c in m.contents)}" for m in messages]
        if "weather" in messages[-1].text:
            return [FunctionCallContent(call_id="c1", name="get_weather", arguments={"city": "Oslo"})]
        return [TextContent("Noted")]

    async def _inner_get_response(self, *, messages, options, **kwargs):
        return ChatResponse(messages=[ChatMessage("assistant", contents=self._answer(messages))])

    async def _inner_get_streaming_response(self, *, messages, options, **kwargs):
        yield ChatResponseUpdate(role="assistant", contents=self._answer(messages))


def new_agent(client, space="s", **options):
    return ScriptedModel().create_agent(
        tools=[get_weather], chat_message_store_factory=lambda: MemlineChatMessageStore(client, space, **options)
    )


async def talk(client, texts, saved=None, stream=False, **options):
    """Every turn has a new agent, and a thread that has been through JSON."""
    for text in texts:
        agent = new_agent(client, **options)
        thread = await agent.deserialize_thread(saved) if saved else agent.get_new_thread()
        if stream:
            _ = [update async for update in agent.run_stream(text, thread=thread)]
        else:
            await agent.run(text, thread=thread)
        saved = json.loads(json.dumps(await thread.serialize()))
    return {"saved": saved, "received": agent.chat_client.received, "session_id": thread.message_store.session_id}


async def outcome(call):
    try:
        await call
    except memline.MemlineError as error:
        return error.code
    return "accepted"


async def refusals(client):
    saved = (await talk(client, ["Hello"], session_id="t"))["saved"]
    state = saved["chat_message_store_state"]
    down = memline.AsyncClient("http://127.0.0.1:1", "ml_key", retries=0)
    damaged = ChatMessage("system", contents=[], additional_properties={"memline_thread": "t"})
    agent = new_agent(client)
    attempts = {
        "the store's own deserialize": MemlineChatMessageStore.deserialize(state, client=client, space="s"),
        "allowed by the caller": new_agent(client, may_resume="t".__eq__).deserialize_thread(saved),
        "refused by the caller": new_agent(client, may_resume="u".__eq__).deserialize_thread(saved),
        "another space": new_agent(client, "other").deserialize_thread(saved),
        "another session": new_agent(client, session_id="u").deserialize_thread(saved),
        "a marker as input": agent.run(ChatMessage.from_dict(state["messages"][0]), thread=agent.get_new_thread()),
        "a damaged marker": MemlineChatMessageStore(client, "s").add_messages([damaged]),
        "resuming in an outage": new_agent(down).deserialize_thread(saved),
        "running in an outage": talk(down, ["Hello"], session_id="t"),
    }
    outcomes = {name: await outcome(call) for name, call in attempts.items()}
    await client.threads.delete("s", "t")
    return outcomes | {"a deleted thread": await outcome(agent.deserialize_thread(saved))}


async def import_error(_, name):
    try:
        getattr(integration, name)
    except ImportError as error:
        return str(error)


async def main(scenario, arguments):
    async with memline.connect_async() as client:
        print(json.dumps(await globals()[scenario](client, **json.loads(arguments))))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
