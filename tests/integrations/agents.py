"""Real Agent Framework agents, on the examples' scripted model."""

from agent_framework import Agent

from examples.multi_turn import book_flight, get_weather
from examples.scripted_model import ScriptedModel, describe


def new_agent(*providers, model=None, **options):
    tools = [get_weather, book_flight]
    return Agent(model or ScriptedModel(), "Help.", tools=tools, context_providers=list(providers), **options)


async def say(agent, messages, session_id="t", *, stream=False):
    """Run one turn in a session that knows nothing but its id."""
    session = agent.create_session(session_id=session_id)
    if stream:
        return await agent.run(messages, session=session, stream=True).get_final_response()
    return await agent.run(messages, session=session)


def lines(messages):
    return list(map(describe, messages))
