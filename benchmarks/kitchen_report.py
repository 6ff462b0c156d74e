"""The kitchen's results, as tables and as a plot."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean, stdev

from benchmarks import testbeds

WINDOWS = 10  # in which the gate's log is averaged


@dataclass
class Result:
    """What was measured on one layout. The dicts hold a list for each seed."""

    oracle: int
    delivered: dict = field(default_factory=lambda: defaultdict(list))  # by team and slips
    excess: dict = field(default_factory=lambda: defaultdict(list))  # by slips
    agreed: list = field(default_factory=list)
    logs: list = field(default_factory=list)

    def means(self, team, slips):
        return [fmean(episodes) for episodes in self.delivered[team, slips]]

    def risk_curve(self, slips):
        """Return the middle round of each window, and its mean excess risk over all seeds."""
        rounds = [fmean(seeds) for seeds in zip(*self.excess[slips], strict=False)]
        windows = list(pairwise(sorted({len(rounds) * n // WINDOWS for n in range(WINDOWS + 1)})))
        return list(map(fmean, windows)), [fmean(rounds[start:end]) for start, end in windows]


def print_deliveries(results, size):
    some = next(iter(results.values()))
    rows = [["oracle", "", *(result.oracle for result in results.values())]]
    rows += [
        [team, f"{slips:.0%}" if slips else ""]
        + [testbeds.spread(result.means(team, slips)) for result in results.values()]
        for team, slips in some.delivered
    ]
    title = f"Deliveries an episode ({size}; mean +- standard deviation over the seeds)"
    testbeds.print_table(title, ["team", "slips", *results], rows)


def print_gate(results):
    leads, fits = [], []
    for layout, result in results.items():
        for slips in result.excess:
            rivals = [t for t, s in result.delivered if s == slips and not t.startswith("gated")]
            rival = max(rivals, key=lambda team: fmean(result.means(team, slips)))
            pairs = zip(result.means("gated", slips), result.means(rival, slips), strict=True)
            lead = [ours - theirs for ours, theirs in pairs]
            verdict = "loses" if fmean(lead) < 0 else ""
            leads.append([layout, f"{slips:.0%}", rival, testbeds.spread(lead), verdict])
            rounds, risks = result.risk_curve(slips)
            fit = testbeds.fit_decay(rounds, risks)
            fits.append(
                [layout, f"{slips:.0%}", *(f"{x:.2f}" for x in (risks[0], risks[-1], *fit))]
            )
    header = ["layout", "slips", "rival", "lead", ""]
    testbeds.print_table("The gate's lead over its best rival, seed by seed", header, leads)
    header = ["layout", "slips", "first", "last", "half-life", "r2", "power", "r2"]
    testbeds.print_table("The gate's excess risk, in steps, and two fits of its fall", header, fits)
    rows = [[name, f"{sum(r.agreed)} of {len(r.agreed)}"] for name, r in results.items()]
    title = "Played states whose distance is what the best of the game's 36 joint steps leaves"
    testbeds.print_table(title, ["layout", "states"], rows)


def plot(results, path):
    """Draw a column for each layout: deliveries for each rate of slips, then the gate's risk."""
    from matplotlib.figure import Figure

    rates = list(next(iter(results.values())).excess)
    figure = Figure(figsize=(max(11, 2.2 * len(results)), 7.5), layout="constrained")
    grid = figure.subplots(len(rates) + 1, len(results), sharey="row", squeeze=False)
    for (layout, result), (*panels, last) in zip(results.items(), grid.T, strict=True):
        panels[0].set_title(layout, fontsize=10)
        for slips, panel, style in zip(rates, panels, "os", strict=True):
            _draw_deliveries(panel, result, slips)
            shade = str(1.5 * slips)
            last.plot(
                *result.risk_curve(slips), f"{style}-", c=shade, ms=3, label=f"{slips:.0%} slips"
            )
        last.set_xlabel("round")
    for slips, panel in zip(rates, grid[:, 0], strict=False):
        panel.set_ylabel(f"deliveries, {slips:.0%} slips")
    grid[-1, 0].set(ylabel="excess risk, steps", ylim=0)
    grid[-1, 0].legend(frameon=False)
    teams = grid[0, 0].get_legend_handles_labels()
    title = "Scripted agents; a band is one standard deviation over the seeds"
    figure.legend(*teams, loc="outside upper center", ncols=7, frameon=False, title=title)
    figure.savefig(path, dpi=80)


def _draw_deliveries(panel, result, slips):
    panel.axhline(result.oracle, color="black", linestyle="--", linewidth=1, label="oracle")
    for (team, rate), seeds in result.delivered.items():
        if rate in (0, slips):
            episodes = list(zip(*seeds, strict=True))
            numbers, means = range(1, len(episodes) + 1), list(map(fmean, episodes))
            spreads = [stdev(counts) if len(counts) > 1 else 0 for counts in episodes]
            [line] = panel.plot(numbers, means, label=team, lw=2.5 if team == "gated" else 1.2)
            edges = (
                [m + sign * s for m, s in zip(means, spreads, strict=True)] for sign in (-1, 1)
            )
            panel.fill_between(numbers, *edges, color=line.get_color(), alpha=0.08, linewidth=0)
            panel.set(xlabel="episode", xticks=numbers)
