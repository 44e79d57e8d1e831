"""`perception bench NAME`."""

import argparse
import importlib
from pathlib import Path

from perception.benchmarks.options import Options
from perception.cli.output import add_json_option, print_rows
from perception_core.errors import InputError

BENCHMARKS = ("cloth", "liquid", "pour", "ik", "plan")


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=BENCHMARKS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, help="how many simulated trials to run")
    parser.add_argument("--data", type=Path, metavar="DIR", help="also measure on the real recordings in this folder")
    add_json_option(parser)
    parser.set_defaults(run=_bench)


def _bench(arguments: argparse.Namespace) -> None:
    if arguments.seed < 0 or (arguments.trials is not None and arguments.trials < 1):
        raise InputError("--seed must be 0 or more, and --trials 1 or more")
    if arguments.data and not arguments.data.is_dir():
        raise InputError(f"--data {arguments.data} is not a folder")
    benchmark = importlib.import_module(f"perception.benchmarks.{arguments.name}")
    metrics = benchmark.run(Options(arguments.seed, arguments.trials, arguments.data))
    if arguments.json:
        print_rows([{"benchmark": arguments.name, "metrics": metrics}], as_json=True)
    else:
        width = max(map(len, metrics))
        print_rows(({"metric": name.ljust(width), "value": value} for name, value in metrics.items()), as_json=False)
