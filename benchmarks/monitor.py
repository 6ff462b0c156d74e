"""Replay recorded runs: the steps and signals of each, and what a step costs.

    python benchmarks/monitor.py FOLDER

Times are CPU time, the best of five. The floor is `json.loads` on the same files.
"""

import argparse
import json
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from task_planner.agent import read_trajectory  # noqa: E402
from task_planner.agent.watching.replay import replay  # noqa: E402
from task_planner.errors import PlanFormatError  # noqa: E402


def best_ms(work, subject):
    times = []
    for _ in range(5):
        start = time.process_time()
        work(subject)
        times.append(time.process_time() - start)
    return min(times) * 1000


def bare_parse(path):
    with suppress(ValueError):  # JSON Lines
        json.loads(path.read_bytes())


def watch(trajectory):
    return list(replay(trajectory))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    runs = steps = advised = stuck = reading = watching = floor = 0
    by_rule = Counter()
    print(f"{'steps':>5} {'advice':>6} {'ms/step':>7}  {'first stuck':24} file")
    for path in sorted(p for p in folder.rglob("*") if p.suffix in (".json", ".jsonl", ".traj")):
        try:
            trajectory = read_trajectory(path)
        except PlanFormatError as error:
            print(f"not read: {error}")
            continue
        signals = [(r.step.step_index, s) for r in watch(trajectory) for s in r.signals]
        by_rule.update({signal.rule for _, signal in signals})
        advice = sum(signal.level == "advice" for _, signal in signals)
        first = next((f"{at}: {s.rule}" for at, s in signals if s.level == "stuck"), "")
        read, watched = best_ms(read_trajectory, path), best_ms(watch, trajectory)
        count = len(trajectory.steps)
        each = f"{(read + watched) / count:.2f}" if count else "-"
        print(f"{count:5} {advice:6} {each:>7}  {first or '-':24} {path.name}")
        runs, steps = runs + 1, steps + count
        advised, stuck = advised + bool(advice), stuck + bool(first)
        reading, watching = reading + read, watching + watched
        floor += best_ms(bare_parse, path)
    if not steps:
        sys.exit(f"no recorded steps in {folder}")
    print(f"\n{runs} runs, {steps} steps; {advised} runs with advice, {stuck} stuck")
    print("runs by rule:", ", ".join(f"{rule} {count}" for rule, count in by_rule.most_common()))
    print(f"a step: {reading / steps:.3f} ms to read, {watching / steps:.3f} ms to monitor")
    print(f"together {(reading + watching) / floor:.1f} times json.loads")


if __name__ == "__main__":
    main()
