"""Default fits on generated problems, beside the peers: python -m benchmarks.robustness.

On the noisy problems, it fails if a fit ends worse than a constant on its training rows, if the
held-out loss is above XGBoost's by geometric mean, or if any is over 1.25 times the better peer's.
On the learnable ones, it fails if the held-out loss of a plain or an Auto estimator is both over
1.25 times the best peer's and over 5% of a constant's. benchmarks/hard_shapes.py has the limits for
survival and the normal loss.
"""

import argparse
import sys
from statistics import geometric_mean, median

from benchmarks.hard_problems import HARD_PROBLEMS, HardProblem
from benchmarks.hard_shapes import check_shapes
from benchmarks.held_out import THREADS, Outcome, default_model, loss_arguments, measure
from benchmarks.learnable_problems import LEARNABLE_PROBLEMS
from benchmarks.peers import PEERS

RATES = (0.1, 0.3)
MOST_OVER_BETTER_PEER = 1.25
LEARNED = 0.05  # of a constant's loss


def _at_rate(library: str, problem: HardProblem, rate: float, seed: int) -> Outcome:
    model = PEERS[library](not problem.loss, 31, THREADS)
    model.set_params(learning_rate=rate, **loss_arguments(library, problem.loss))
    return measure(model, problem, seed)


def _summarize(title: str, fits: list[list[Outcome]]) -> bool:
    """Print a row of the summary, and return whether it meets the targets."""
    collapses = [sum(outcome.collapsed for outcome in own) for own in zip(*fits, strict=True)]
    # Beside a collapsed peer any loss looks good, so those fits are left out of the ratios.
    ratios = [
        ours.held_out / xgboost.held_out for ours, _, xgboost in fits if not xgboost.collapsed
    ]
    over_xgboost = geometric_mean(ratios)
    worst = max(ours.held_out / min(peer.held_out for peer in theirs) for ours, *theirs in fits)
    print(
        f"| {title} | {len(fits)} | {' / '.join(map(str, collapses))} | {over_xgboost:.3f} | "
        f"{median(ratios):.3f} | {worst:.3f} |"
    )
    return collapses[0] == 0 and over_xgboost <= 1 and worst <= MOST_OVER_BETTER_PEER


def check_noisy(seed: int) -> bool:
    print("| family | problem | rate | Silvic | LightGBM | XGBoost | over the better peer |")
    print("|---|---|--:|--:|--:|--:|--:|")
    by_family: dict[str, list[list[Outcome]]] = {}
    for problem in HARD_PROBLEMS:
        for rate in RATES:
            ours, *theirs = outcomes = [
                _at_rate(library, problem, rate, seed)
                for library in ("silvic", "lightgbm", "xgboost")
            ]
            by_family.setdefault(problem.family, []).append(outcomes)
            cells = " | ".join(f"{o.held_out:.4g}{' collapsed' * o.collapsed}" for o in outcomes)
            ratio = ours.held_out / min(peer.held_out for peer in theirs)
            print(
                f"| {problem.family} | {problem.name} | {rate} | {cells} | {ratio:.3f} |",
                flush=True,
            )

    print("\n| family | fits | collapses | over XGBoost | median | worst, over the better peer |")
    print("|---|--:|--:|--:|--:|--:|")
    for family, fits in by_family.items():
        _summarize(family, fits)
    return _summarize("all", [fit for fits in by_family.values() for fit in fits])


def _over_constant(library: str, problem: HardProblem, seed: int) -> float:
    outcome = measure(default_model(library, problem), problem, seed)
    return outcome.held_out / outcome.of_constant


def check_learnable(seed: int) -> bool:
    """CatBoost takes minutes on many classes, so it is fitted only where it can decide."""
    print("\nHeld-out loss over a constant's, with each library at its own defaults\n")
    print("| family | problem | Silvic | Auto | LightGBM | XGBoost | CatBoost | missed |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    n_missed = 0
    for problem in LEARNABLE_PROBLEMS:
        ours = {own: _over_constant(own, problem, seed) for own in ("silvic", "auto")}
        peers = ["lightgbm", "xgboost", *["catboost"] * (max(ours.values()) > LEARNED)]
        theirs = [_over_constant(own, problem, seed) for own in peers]
        most = max(LEARNED, MOST_OVER_BETTER_PEER * min(theirs))
        missed = [name for name, own in ours.items() if own > most]
        n_missed += len(missed)
        cells = [f"{own:.4f}" for own in (*ours.values(), *theirs)] + [""] * (3 - len(theirs))
        row = " | ".join([problem.family, problem.name, *cells, ", ".join(missed)])
        print(f"| {row} |", flush=True)
    return n_missed == 0


def main() -> None:
    checks = {"noisy": check_noisy, "learnable": check_learnable, "shaped": check_shapes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="draws other data of the same kinds")
    parser.add_argument("--kinds", nargs="+", choices=checks, default=list(checks))
    arguments = parser.parse_args()
    if missed := [kind for kind in arguments.kinds if not checks[kind](arguments.seed)]:
        sys.exit(f"A target is missed on the {' and the '.join(missed)} problems.")


if __name__ == "__main__":
    main()
