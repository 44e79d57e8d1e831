"""Where the shipped configuration and models are, and where caches go."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def share_dir() -> Path:
    """The folder that holds config/ and models/: in a wheel's package, a colcon install prefix, or the checkout."""
    if (_PACKAGE / "share").is_dir():
        return _PACKAGE / "share"
    if _PACKAGE.parent.name == "site-packages":
        return _PACKAGE.parents[3] / "share" / "perception"
    return _PACKAGE.parents[1]


def config_dir() -> Path:
    return share_dir() / "config"


def models_dir() -> Path:
    return share_dir() / "models"


def interfaces_dir() -> Path:
    """The sources of the ROS interfaces."""
    installed = share_dir() / "interfaces"
    return installed if installed.is_dir() else _PACKAGE.with_name("perception_interfaces")


def cache_dir() -> Path:
    """Everything here can be deleted and is made again when needed."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "perception-stack"
