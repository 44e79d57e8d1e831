"""Fast DDS settings: our profile for everyday use, and a private loopback domain for demos and tests."""

import functools
import os
import socket
from pathlib import Path

from perception_core.errors import PerceptionError
from perception_core.resources import config_dir

# Fast DDS 2 (Jazzy) reads the first, Fast DDS 3 (Kilted) the second.
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_OUTSIDE_SETTINGS = (
    "FASTDDS_",
    "FASTRTPS_",
    "RMW_FASTRTPS_",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_SECURITY_",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
)
_DOMAIN_HOLDER = "PERCEPTION_DOMAIN_HOLDER"

# RTPS gives each domain 250 UDP ports from 7400 up; past domain 100 they run into Linux's ephemeral ports.
_FIRST_PORT, _PORTS_PER_DOMAIN = 7400, 250
_PRIVATE_DOMAINS = range(100, 0, -1)


def dds_variables() -> dict[str, str]:
    """The variables that select our Fast DDS profile; none if the user has set up the transports themselves."""
    if any(os.environ.get(name) for name in (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")):
        return {}
    return _profile("fastdds.xml")


def isolate(environment: dict[str, str]) -> dict[str, str]:
    """`environment` with every DDS setting replaced, so that nodes meet only this process and its children."""
    kept = {name: value for name, value in environment.items() if not name.startswith(_OUTSIDE_SETTINGS)}
    return {
        **kept,
        **_profile("fastdds_loopback.xml"),
        "SKIP_DEFAULT_XML_FILE": "1",  # a profile in the working directory would override ours
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        # This leaves discovery to the profile. LOCALHOST would add a transport that listens on every interface.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_DOMAIN_ID": os.environ["ROS_DOMAIN_ID"] if holds_domain() else str(_claim_domain()),
        _DOMAIN_HOLDER: str(os.getpid()),
    }


def holds_domain() -> bool:
    """Whether this process runs in a domain that it claimed itself, before it restarted."""
    return os.environ.get(_DOMAIN_HOLDER) == str(os.getpid())


def _profile(name: str) -> dict[str, str]:
    return dict.fromkeys(_PROFILE_VARIABLES, str(config_dir() / name))


@functools.cache
def _claim_domain() -> int:
    """Lock a domain that is neither the user's nor in use.

    The lock is an abstract socket name: every user of this loopback interface sees it, it survives exec, and
    the kernel frees it however the process ends.
    """
    taken = _domains_in_use()
    for domain in _PRIVATE_DOMAINS:
        if domain in taken or str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        with socket.socket(socket.AF_UNIX) as lock:
            try:
                lock.bind(f"\0perception-ros-domain-{domain}")
            except OSError:
                continue
            os.set_inheritable(lock.detach(), True)
            return domain
    raise PerceptionError("Every ROS domain from 1 to 100 is in use on this machine; stop some nodes and try again.")


def _domains_in_use() -> set[int]:
    """Domains with an open port: another robot's nodes, or those that outlived a killed run."""
    sockets = Path("/proc/net/udp").read_text().splitlines()[1:]
    ports = (int(line.split()[1].rpartition(":")[2], 16) for line in sockets)
    return {(port - _FIRST_PORT) // _PORTS_PER_DOMAIN for port in ports}
