"""Where a profile's names lead."""


def driver_name(name: str, simulated: bool) -> str:
    """The simulator's drivers sit under `sim` in the node's namespace, where no real driver listens."""
    return f"sim/{name.lstrip('/')}" if simulated else name
