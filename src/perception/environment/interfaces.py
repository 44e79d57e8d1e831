"""Build the message packages that the environment lacks, once, into the cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import version
from pathlib import Path

from perception.environment.installation import installed_share
from perception_core.errors import PerceptionError
from perception_core.resources import cache_dir, interfaces_dir

_DEFINITIONS = ("msg/*.msg", "srv/*.srv", "action/*.action")
# The generated code is tied to the releases of these.
_ROS_PACKAGES = ("rclpy", "rosidl_generator_py", "rosidl_runtime_c", "rosidl_typesupport_fastrtps_c", "fastcdr")


def interface_prefixes(environment: dict[str, str]) -> list[Path]:
    """Install prefixes to add to `environment` so that perception_interfaces and the types we borrow import."""
    ours = interfaces_dir()
    needed = [
        (source.name, source)
        for source in sorted((ours / "stand_ins").iterdir())
        if installed_share(environment, source.name) is None
    ]
    if not _is_installed(ours, installed_share(environment, "perception_interfaces")):
        needed.append(("perception_interfaces", ours))
    return [cached_build(name, source, environment) for name, source in needed]


def cached_build(name: str, source: Path, environment: dict[str, str]) -> Path:
    """The install prefix of one interface package. Concurrent callers wait for a single build."""
    folder = cache_dir() / "interfaces" / f"{name}-{_fingerprint(source, environment)}"
    finished = folder / "finished"
    if not finished.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                _require_toolchain(environment)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                _build(name, source, folder, environment, lock.fileno())
                finished.touch()
    return folder / "install"


def _is_installed(source: Path, share: Path | None) -> bool:
    """Whether a sourced workspace was built from these very definitions."""
    return share is not None and _read(source, _DEFINITIONS).items() <= _read(share, _DEFINITIONS).items()


def _read(folder: Path, patterns: tuple[str, ...]) -> dict[str, bytes]:
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def _fingerprint(source: Path, environment: dict[str, str]) -> str:
    shares = filter(None, (installed_share(environment, package) for package in _ROS_PACKAGES))
    inputs = (
        _read(source, (*_DEFINITIONS, "package.xml", "CMakeLists.txt")),
        _read(interfaces_dir(), ("cmake/*.cmake",)),
        [_read(share, ("package.xml",)) for share in shares],
        environment.get("ROS_DISTRO"),
        sys.version,
        version("numpy").partition(".")[0],
    )
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]


def _require_toolchain(environment: dict[str, str]) -> None:
    for variable, default in (("CC", "cc"), ("CXX", "c++")):
        compiler = (environment.get(variable) or default).split()[0]
        if shutil.which(compiler, path=environment.get("PATH", "")) is None:
            raise PerceptionError(
                f"Building the ROS interfaces needs a compiler, and {compiler} is missing: "
                "sudo apt-get install build-essential"
            )
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        raise PerceptionError(
            "Building the ROS interfaces needs Python's headers: "
            f"sudo apt-get install python{sysconfig.get_python_version()}-dev"
        )


def _build(name: str, source: Path, folder: Path, environment: dict[str, str], lock: int) -> None:
    print(f"Building {name} (once; kept in {folder.parent})", file=sys.stderr)
    build, log = folder / "build", folder / "build.log"
    configure = [
        *("cmake", "-S", str(source), "-B", str(build), "-G", "Ninja", "-DBUILD_TESTING=OFF"),
        f"-DCMAKE_INSTALL_PREFIX={folder / 'install'}",
        f"-DPython3_EXECUTABLE={sys.executable}",
    ]
    compile_and_install = ["cmake", "--build", str(build), "--target", "install"]
    tools = environment | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), environment.get("PATH", os.defpath)]),
        "CMAKE_PREFIX_PATH": environment.get("AMENT_PREFIX_PATH", ""),
    }
    with log.open("w") as output:
        for command in (configure, compile_and_install):
            # A build that outlives its killed caller keeps the lock, so the next one does not start on top of it.
            step = subprocess.run(command, env=tools, stdout=output, stderr=output, pass_fds=[lock], check=False)
            if step.returncode:
                raise PerceptionError(f"Building {name} failed; the reason is at the end of {log}")
    shutil.rmtree(build)
