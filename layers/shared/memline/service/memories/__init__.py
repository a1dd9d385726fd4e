"""Adding, reading, changing and forgetting memories."""
