"""A tenant's webhooks, and sending their deliveries."""
