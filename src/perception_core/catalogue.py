"""Turn a profile's name or path into its file. Launch files call this, so it needs no pip dependency."""

from pathlib import Path

from perception_core.errors import InputError
from perception_core.resources import config_dir


def find_profile(kind: str, name: str) -> Path:
    """`kind` is camera, robot, cell or source; `name` is a shipped profile or a YAML file."""
    shipped = {file.stem: file for file in sorted((config_dir() / f"{kind}s").glob("*.yaml"))}
    if name in shipped:
        return shipped[name]
    if (path := Path(name).expanduser()).is_file():
        return path.resolve()
    raise InputError(f"there is no {kind} {name!r}; give a YAML file that exists, or one of: {', '.join(shipped)}")
