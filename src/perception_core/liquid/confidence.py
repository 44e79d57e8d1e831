"""When a level may be acted on. It stands apart so that the pouring node need not load the network's libraries."""

TRUSTED = 0.5
"""Act on no reading whose confidence is under this."""
