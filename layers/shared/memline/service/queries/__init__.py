"""Finding the best memories, and turning them into an answer."""
