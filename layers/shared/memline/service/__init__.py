"""Use cases. They talk only to ports, so each rule holds on both back ends."""
