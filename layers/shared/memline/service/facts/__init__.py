"""Facts that a chat model writes in the background, from what users have said. docs/facts.md describes them."""
