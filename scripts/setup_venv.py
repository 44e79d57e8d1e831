"""Make .venv match the pins and the ROS 2 of this shell. Usage: setup_venv.py [EXTRA...]

Runs before anything is installed, so it uses the standard library alone.
"""

import ctypes.util
import json
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
VENV_PYTHON = VENV / "bin" / "python"
RECORD = VENV / "setup.json"
SUPPORTED_PYTHONS = ("3.11", "3.12")

COMPILE = "import compileall, sys; compileall.compile_dir(sys.argv[1], quiet=2, workers=0)"
DESCRIBE_PYTHON = """
import importlib.metadata, importlib.util, json, os, sys, sysconfig
print(json.dumps({
    "executable": os.path.realpath(sys.executable),
    "version": sysconfig.get_python_version(),
    "headers": os.path.isfile(os.path.join(sysconfig.get_path("include"), "Python.h")),
    "venv": bool(importlib.util.find_spec("ensurepip")),
    "numpy": importlib.metadata.version("numpy") if importlib.util.find_spec("numpy") else None,
}))
"""


def sourced_ros() -> tuple[Path, str] | None:
    """The prefix of a sourced ROS 2 and the name of the Python that it was built for."""
    for entry in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        prefix = Path(entry).resolve()
        for rclpy in prefix.glob("lib/python3.*/site-packages/rclpy"):
            if prefix != VENV.resolve():
                return prefix, rclpy.parents[1].name
    return None


def ros_python(prefix: Path, name: str) -> str:
    """The system's interpreter comes before PATH's: a pyenv or conda Python lacks the modules that ROS needs."""
    folders = os.pathsep.join([str(prefix / "bin"), "/usr/bin", os.environ["PATH"]])
    return shutil.which(name, path=folders) or sys.exit(f"The ROS 2 in {prefix} needs {name}, which is not installed.")


def describe(python: str) -> dict[str, Any]:
    return json.loads(subprocess.run([python, "-c", DESCRIBE_PYTHON], stdout=subprocess.PIPE, check=True).stdout)


def install_system_packages(python: dict[str, Any], testing: bool) -> None:
    present = {
        "build-essential": shutil.which("cc") and shutil.which("c++"),
        f"python{python['version']}-dev": python["headers"],
        f"python{python['version']}-venv": python["venv"],
        # The simulator renders through EGL; with no GPU driver, Mesa draws on the CPU.
        "libegl1 libegl-mesa0 libgl1-mesa-dri": ctypes.util.find_library("EGL"),
        "libgl1": ctypes.util.find_library("GL"),
        "libopengl0": ctypes.util.find_library("OpenGL"),
    }
    may_install = os.geteuid() == 0 and shutil.which("apt-get")
    # The tests of the labelling page skip without a browser. Ubuntu's package is only a stub for a snap.
    if testing and may_install and platform.freedesktop_os_release()["ID"] == "debian":
        present["chromium"] = shutil.which("chromium")
    missing = " ".join(packages for packages, found in present.items() if not found)
    if not missing:
        return
    if not may_install:
        sys.exit(f"System packages are missing. On Debian or Ubuntu: sudo apt-get install {missing}")
    run("apt-get", "update", "-qq")
    apt_install = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "-qq")
    run(*apt_install, "--no-install-recommends", *missing.split())


def read_pins(name: str) -> dict[str, str]:
    lines = (ROOT / name).read_text().splitlines()
    return dict(line.split("==") for line in lines if line and not line.startswith("#"))


def choose_pins(system_numpy: str | None) -> dict[str, str]:
    """A sourced ROS 2 was compiled against the system's NumPy, so that one stays."""
    pins = read_pins("constraints.txt")
    if system_numpy is None:
        return pins
    older = read_pins("constraints-numpy1.txt") if system_numpy.startswith("1.") else {}
    return pins | older | {"numpy": system_numpy}


def install(project: dict[str, Any], extras: list[str], pins: dict[str, str], embedded: bool) -> None:
    requirements = [line for line in project["dependencies"] if embedded or not line.startswith("ros-jazzy-")]
    requirements += [line for extra in extras for line in project["optional-dependencies"][extra]]
    constraints = VENV / "constraints.txt"
    constraints.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
    pip_install = (str(VENV_PYTHON), "-m", "pip", "install", "-qq", "--disable-pip-version-check")
    run(*pip_install, "--no-compile", "--no-warn-conflicts", "--constraint", str(constraints), *requirements)
    run(*pip_install, "--no-deps", "--editable", str(ROOT))
    # pip would compile on one core. Some packages ship files that do not compile, so the status is ignored.
    run(str(VENV_PYTHON), "-W", "ignore", "-c", COMPILE, str(VENV / "lib"))


def run(*command: str) -> None:
    if subprocess.run(command, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"Set-up stopped: `{' '.join(command[:4])} ...` failed with the message above.")


def main(extras: list[str]) -> None:
    ros = sourced_ros()
    python = describe(ros_python(*ros) if ros else os.path.realpath(sys.executable))
    if python["version"] not in SUPPORTED_PYTHONS:
        sys.exit(f"Python {python['version']} is not supported; name 3.11 or 3.12: make setup PYTHON=python3.12")
    if ros is None and (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("The embedded ROS 2 exists for x86-64 Linux only; install ROS 2 Jazzy and source it first.")
    install_system_packages(python, testing="dev" in extras)

    mode = {"python": python["executable"], "ros": str(ros[0]) if ros else "embedded"}
    recorded = json.loads(RECORD.read_text()) if RECORD.exists() else {}
    if recorded.get("mode") != mode:
        print(f"Creating .venv: Python {python['version']}, ROS 2: {mode['ros']}", file=sys.stderr)
        run(python["executable"], "-m", "venv", "--clear", *(["--system-site-packages"] if ros else []), str(VENV))
        recorded = {}

    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = pyproject["project"]
    extras = sorted({*extras, *recorded.get("extras", []), *([] if ros else ["colcon"])})
    pins = choose_pins(python["numpy"] if ros else None)
    wanted = {"mode": mode, "extras": extras, "pins": pins, "project": project, "root": str(ROOT)}
    if recorded != wanted:
        print(f"Installing the pinned packages (extras: {', '.join(extras) or 'none'})", file=sys.stderr)
        install(project, extras, pins, embedded=ros is None)
        RECORD.write_text(json.dumps(wanted, indent=1))


if __name__ == "__main__":
    main(sys.argv[1:])
