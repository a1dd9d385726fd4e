"""The only places that pick adapters."""
