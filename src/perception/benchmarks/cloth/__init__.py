"""`perception bench cloth`: accuracy in simulation and on real recordings, adaptation, and speed."""

from perception.benchmarks.options import Options

TRIALS = 2


def run(options: Options) -> dict[str, float]:
    from perception.benchmarks.cloth import adaptation, real, simulated, speed
    from perception_core.cloth.classifier import ClothClassifier

    ours, trials = ClothClassifier(options.model, speed.THREADS), options.trials or TRIALS
    models = {"": ours} | ({"baseline_": ClothClassifier(options.baseline)} if options.baseline else {})
    metrics: dict[str, float] = {}
    # The real data goes first, so that a wrong folder is refused at once.
    if options.data:
        for prefix, classifier in models.items():
            metrics |= {prefix + name: value for name, value in real.unadapted(classifier, options.data).items()}
    # Before any other rendering: Triton, which timm imports, crashes on loading once Mesa has loaded its own LLVM.
    times = speed.measure(ours)
    stills = simulated.stills(options.seed, trials)
    if options.data:
        metrics |= adaptation.on_robot_folds(ours, options.data, stills)
    metrics |= simulated.measure(models, stills, options.seed, trials)
    return metrics | adaptation.in_simulated_scenes(ours, options.seed, trials) | times
