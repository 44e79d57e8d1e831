"""The entry point: choose a command, load it alone, and turn expected failures into one line."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from perception_core.errors import InputError, PerceptionError

COMMANDS = {
    "demo": "run the skills on a simulated ROS 2 graph and write a report",
    "run": "start a launch file's nodes where `ros2 launch` is absent",
    "cloth": "name a cloth's state in images, videos and bags",
    "liquid": "measure the level in a transparent cup, and train for it",
    "articulation": "fit joints to tracks, print markers, and learn to open things from a bag",
    "bench": "measure accuracy and speed",
}
_EXTRAS = dict.fromkeys(("torch", "torchvision", "timm", "onnx", "onnxscript", "safetensors"), "train")
_EXTRAS |= dict.fromkeys(("coal", "pinocchio", "pydrake", "pytracik", "skimage"), "bench") | {"transformers": "hub"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 for success, 1 for a job that failed, 2 for bad input."""
    words = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="perception: %(message)s")
    parser = _Parser(prog="perception", description="Robot perception and manipulation on ROS 2.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    try:
        for name, summary in COMMANDS.items():
            command = commands.add_parser(name, help=summary, description=summary)
            if words[:1] == [name]:
                # `register` sets `run` on each verb: a function of the arguments that returns the status, or None.
                importlib.import_module(f"perception.cli.{name}").register(command)
        arguments = parser.parse_args(words or ["--help"])
        return int(arguments.run(arguments) or 0)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Without this, the flush at exit would fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (PerceptionError, OSError) as error:
        print(f"perception: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError | OSError) else 1
    except ModuleNotFoundError as error:
        if (extra := _EXTRAS.get(error.name or "")) is None:
            raise
        print(f"perception: {error.name} is missing; run `pip install '.[{extra}]'` in the checkout", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
