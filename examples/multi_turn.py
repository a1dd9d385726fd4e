"""A conversation that outlives its process. Each command is a new process, and each turn a new agent.

    python -m examples.multi_turn "My name is Noor" "What is the weather in Tallinn?"
    python -m examples.multi_turn --show "How did I begin?"
    python -m examples.multi_turn "Book a flight to Tallinn"
    python -m examples.multi_turn yes

It uses the server at MEMLINE_URL, with MEMLINE_API_KEY, or else the folder ./memline-data.
"""

import asyncio
import os

import click
from agent_framework import Agent, Message, tool

import memline
from examples.scripted_model import ScriptedModel, describe
from memline.integrations.agent_framework import MemlineContextProvider, MemlineHistoryProvider, MemlineSessionStore


@tool
def get_weather(city: str) -> str:
    """Tell the weather in a city."""
    return f"It is snowing in {city}."


@tool(approval_mode="always_require")
def book_flight(city: str) -> str:
    """Book a flight to a city."""
    return f"Booked a flight to {city}."


async def as_input(history: MemlineHistoryProvider, session_id: str, text: str) -> Message:
    """Take "yes" or "no" as the decision, if the conversation ends in a request for approval."""
    if text in ("yes", "no") and (messages := await history.get_messages(session_id)):
        requests = [part for part in messages[-1].contents if part.type == "function_approval_request"]
        if requests:
            return Message("user", [request.to_function_approval_response(text == "yes") for request in requests])
    return Message("user", [text])


async def turn(memory: memline.AsyncClient, model: ScriptedModel, user: str, session_id: str, text: str) -> str:
    history, sessions = MemlineHistoryProvider(memory, user), MemlineSessionStore(memory, user)
    agent = Agent(
        model,
        "You help with travel.",
        tools=[get_weather, book_flight],
        context_providers=[history, MemlineContextProvider(memory, user)],
    )
    session = await sessions.load(session_id)
    response = await agent.run(await as_input(history, session_id, text), session=session)
    await sessions.save(session)
    calls = [request.function_call for request in response.user_input_requests if request.function_call]
    return " ".join(f"May I call {call.name}? (yes or no)" for call in calls) or response.text


async def talk(texts: tuple[str, ...], user: str, session_id: str, show: bool) -> None:
    async with memline.connect_async(os.environ.get("MEMLINE_URL") or "memline-data") as memory:
        for text in texts:
            model = ScriptedModel()
            answer = await turn(memory, model, user, session_id, text)
            click.echo(f"User: {text}")
            for message in model.received if show else []:
                click.echo(f"  | {describe(message)}")
            click.echo(f"Assistant: {answer}")


@click.command()
@click.argument("texts", nargs=-1, required=True)
@click.option("--user", default="noor", help="Whose space to use.")
@click.option("--session", "session_id", default="trip", help="The conversation to start or resume.")
@click.option("--show", is_flag=True, help="Print the messages that the model receives.")
def main(texts: tuple[str, ...], user: str, session_id: str, show: bool) -> None:
    """Say each of TEXTS in turn."""
    asyncio.run(talk(texts, user, session_id, show))


if __name__ == "__main__":
    main()
