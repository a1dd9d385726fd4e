"""The request and response models that the API, the queue and the client share."""
