"""What a model is shown of a thread: blocks, a summary and the newest turns."""
