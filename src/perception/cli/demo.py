"""`perception demo [NAME]`."""

import argparse
import importlib
from pathlib import Path

from perception.cli.learning import at_least
from perception.cli.output import add_json_option, print_rows

DEMOS = ("cloth", "pour", "book")


def register(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", choices=DEMOS, help="one demo (default: all)")
    parser.add_argument("--seed", type=at_least(int, 0), default=0, help="chooses the objects and the scenes")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("perception-demo"),
        metavar="DIR",
        help="for report.html (default: %(default)s)",
    )
    add_json_option(parser)
    parser.set_defaults(run=_demo)


def _demo(arguments: argparse.Namespace) -> int:
    from perception.environment.ros import enter_ros_environment

    arguments.out.mkdir(parents=True, exist_ok=True)
    enter_ros_environment(isolated=True)

    from perception.demos.stage import narrate
    from perception_core.reports.page import write_report

    results = {}
    for name in [arguments.name] if arguments.name else DEMOS:
        narrate(f"Starting the {name} demo's nodes")
        results[name] = importlib.import_module(f"perception.demos.{name}").run(arguments.seed)
    report = arguments.out.resolve() / "report.html"
    introduction = f"Simulated, with seed {arguments.seed}. Separate ROS 2 nodes ran over DDS with the shipped models."
    write_report(report, "Perception demo", introduction, [result.section for result in results.values()])
    rows = [
        {"demo": name, "success": result.section.success, "result": result.result, "report": str(report)}
        | ({"metrics": result.metrics} if arguments.json else {})
        for name, result in results.items()
    ]
    print_rows(rows, arguments.json)
    return 0 if all(result.section.success for result in results.values()) else 1
