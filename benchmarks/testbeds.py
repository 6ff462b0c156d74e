"""What the two testbeds share: memories without a gate, options, tables and a fit."""

import logging
import math
import statistics
from collections import Counter, defaultdict

from task_planner.agent import AnthropicModel, OpenAIModel

SCRIPTED = "Scripted agents: these figures show the mechanism, and no language model's result."


class Ungated:
    """A memory that believes every note. The latest under a key holds."""

    def __init__(self):
        self._notes = {}

    @property
    def notes(self):
        return dict(self._notes)

    def propose(self, key, text):
        self._notes[key] = text
        return True

    def review(self):
        return []


class Majority(Ungated):
    """No verifier, but a vote among a key's last five notes. The latest breaks a tie."""

    def __init__(self):
        super().__init__()
        self._history = defaultdict(list)

    def propose(self, key, text):
        self._history[key].append(text)
        return super().propose(key, Counter(self._history[key][:-6:-1]).most_common(1)[0][0])


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_model_options(parser):
    parser.add_argument("--model", help="let this model play, in place of the scripted agents")
    parser.add_argument("--base-url", help="the model's server; --model needs it")
    parser.add_argument("--api", choices=["openai", "anthropic"], default="openai")


def model_from(parser, options):
    """Return the model that the options name, or None. A run makes hundreds of calls."""
    logging.getLogger("task_planner").addHandler(logging.NullHandler())
    if bool(options.model) != bool(options.base_url):
        parser.error("--model and --base-url go together")
    client = OpenAIModel if options.api == "openai" else AnthropicModel
    return client(options.model, base_url=options.base_url) if options.model else None


def describe_model_run(model, logs):
    rounds = [entry for log in logs for entry in log]
    spoiled = sum(entry.code != "completed" for entry in rounds)
    return (
        f"{model.model}: {model.usage.replies} replies, {model.usage.total_tokens} tokens; "
        f"{spoiled} of {len(rounds)} rounds had an unusable reply."
    )


def spread(values):
    """Return the mean, and the standard deviation if the values differ."""
    mean = f"{statistics.fmean(values):.2f}"
    return f"{mean} +- {statistics.stdev(values):.2f}" if len(set(values)) > 1 else mean


def fit_decay(rounds, risks):
    """Fit the risks as 2 ** (-round / half_life), and as round ** -power.

    Return the half-life, its r2, the power and its r2, from least squares on the logarithms of the
    risks above 0. A risk that rises has a negative half-life, and too few risks give NaN.
    """
    points = [(at, math.log2(risk)) for at, risk in zip(rounds, risks, strict=True) if risk > 0]
    if len({log for _, log in points}) < 3:
        return (math.nan,) * 4
    rounds, logs = zip(*points, strict=True)
    (rate, geometric), (power, polynomial) = (
        (-statistics.linear_regression(xs, logs).slope, statistics.correlation(xs, logs) ** 2)
        for xs in (rounds, [math.log2(at) for at in rounds])
    )
    return 1 / rate if rate else math.inf, geometric, power, polynomial


def print_table(title, header, rows):
    lines = [[str(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}")
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip(), flush=True)
