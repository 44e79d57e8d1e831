"""`perception bench articulation`."""

from perception.benchmarks.options import Options


def run(options: Options) -> dict[str, float]:
    from perception.benchmarks.articulation import markers, outlines, simulated, tracks

    return {
        name: value for part in (tracks, markers, outlines, simulated) for name, value in part.measure(options).items()
    }
