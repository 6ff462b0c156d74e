"""The commands of the agent wing: `draft` and `replay`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Any, TypeVar

from ..base.masking import Masker
from ..base.places import require_wing
from ..engine.replies import describe
from ..errors import PlanError, PlanFormatError, Refusal
from ..plan import checks
from ..render.lines import Line, counted
from ..render.values import prose_lines, value_lines
from . import exits
from .inputs import Invalid, import_function, naming, read_json, read_object
from .invocation import Invocation

if TYPE_CHECKING:
    from ..agent.watching.replay import Replayed

_T = TypeVar("_T")

_CONFIG: dict[str, checks.Check] = {
    "model": checks.name,
    "template": checks.text,
    **dict.fromkeys(["options", "refiner", "monitor"], checks.mapping),
}


def draft(call: Invocation) -> int:
    require_wing("agent")
    from ..agent import draft_plan

    model = _model(call, _config(call))
    if model is None:
        raise Refusal("usage", "draft needs a model: pass --model, or a --config that names one")
    call.require_replaceable(call.arguments.output)  # before the model is paid for
    call.console.err.flash("Waiting for the model...")
    try:
        plan = draft_plan(call.planner, call.arguments.goal, model)
    except PlanFormatError as error:
        raise Invalid(*error.problems) from None
    if not call.console.wants_json:
        call.console.out.show([*call.screen(plan, call.assess(plan)).body(), Line()])
    call.console.report({"success": True, **call.save_new(plan)})
    return exits.SUCCESS


def replay(call: Invocation) -> int:
    require_wing("agent")
    from ..agent import Monitor, RefinerConfig, read_trajectory
    from ..agent.watching.replay import replay as play

    given, config = call.arguments, _config(call)
    chosen = {"template": config.get("template"), "min_steps": given.min_steps}
    settings = config.get("refiner", {}) | {k: v for k, v in chosen.items() if v is not None}
    refining = _build(RefinerConfig, "refiner", settings)
    monitor = _build(Monitor, "monitor", config.get("monitor", {}))
    model, trajectory, played = _model(call, config), read_trajectory(given.file), []
    for item in play(trajectory, model, refining, monitor):
        played.append(item)
        if model:
            call.console.err.flash(f"Step {len(played)} of {len(trajectory.steps)}")
    masker = Masker()
    steps = [masker(_as_json(item, given.verbose)) for item in played]
    stuck = [s["step"] for s in steps if any(x["level"] == "stuck" for x in s["signals"])]
    data = {"task": masker(trajectory.task), "stuck_at": stuck, "steps": steps}
    data["summary"] = masker(asdict(monitor.summary()))
    call.console.report(data, _timeline(data, given.verbose, has_model=model is not None))
    if errors := sum(item.error is not None for item in played):
        call.console.err.say(f"{counted(errors, 'refinement')} failed.", "bad")
    return exits.FAILED if errors else exits.SUCCESS


def _config(call: Invocation) -> dict[str, Any]:
    if (path := call.arguments.config) is None:
        return {}
    data = read_json(path)
    with naming(path):
        return read_object(data, _CONFIG)


def _build(kind: Callable[..., _T], section: str, settings: dict[str, Any], *first: str) -> _T:
    try:
        return kind(*first, **settings)
    except TypeError as error:
        raise PlanFormatError(f"the config's {section}: {error}") from None


def _model(call: Invocation, config: dict[str, Any]) -> Callable[..., str] | None:
    from ..agent import AnthropicModel, ModelError, OpenAIModel

    if (spelling := call.arguments.model or config.get("model")) is None:
        return None
    options = dict(config.get("options", {}))
    if call.arguments.base_url:
        options["base_url"] = call.arguments.base_url
    maker, _, name = spelling.partition(":")
    client = {"openai": OpenAIModel, "anthropic": AnthropicModel}.get(maker)
    # A server's name for a model can look like module:function, as in "mistral:latest".
    if client or "base_url" in options or not re.fullmatch(r".+:[^\W\d][\w.]*", spelling):
        return _build(client or OpenAIModel, "options", options, name if client else spelling)
    function = import_function(spelling, "--model")

    def ask(*messages: Any, **schema: Any) -> str:
        try:
            reply: str = function(*messages, **schema)
        except PlanError:
            raise
        except Exception as error:
            raise ModelError("bad_reply", f"{spelling} raised {describe(error)}") from None
        return reply

    return ask


def _as_json(played: "Replayed", verbose: bool) -> dict[str, Any]:
    step = played.step
    return {
        "step": step.step_index,
        "phase": played.phase,
        "action": step.action,
        **({"thought": step.thought, "observation": step.observation} if verbose else {}),
        "signals": [asdict(signal) for signal in played.signals],
        "triggered": played.triggered,
        "refinement": played.refinement and asdict(played.refinement),
        "error": played.error and str(played.error),
    }


def _timeline(data: dict[str, Any], verbose: bool, has_model: bool) -> Iterator[Line]:
    task, steps = data["task"].strip(), data["steps"]
    first_line = task.partition("\n")[0].strip()[:200]
    more = f" ({counted(len(task) - len(first_line), 'more character')})"
    yield Line(
        first_line + more * (first_line != task) or "not recorded", label="Task: ", tone="title"
    )
    yield Line()
    for phase, group in groupby(steps, lambda step: step["phase"]):
        stretch = list(group)
        first, last = stretch[0]["step"], stretch[-1]["step"]
        span = f"{first}-{last}" if last != first else str(first)
        yield Line("#" * min(len(stretch), 40), label=f"{span:>9}  {phase:<22}  ")
        yield from _stretch_lines(stretch, verbose)
    phases = Counter(step["phase"] for step in steps).most_common()
    yield Line()
    listed = ", ".join(f"{number:,} {phase}" for phase, number in phases)
    yield Line(
        f"{counted(len(steps), 'step')}: {listed or 'the agent never replied'}.", tone="title"
    )
    if stuck := data["stuck_at"]:
        yield Line(f"Stuck at {counted(len(stuck), 'step')}, first at step {stuck[0]}.", tone="bad")
    else:
        yield Line("Never stuck.", tone="good")
    if not has_model and (due := sum(step["triggered"] for step in steps)):
        yield Line(f"With --model, these signals would lead to {counted(due, 'refinement')}.")


def _stretch_lines(stretch: list[dict[str, Any]], verbose: bool) -> Iterator[Line]:
    told: Counter[str] = Counter()
    for step in stretch:
        at = f"step {step['step']}"
        if verbose:
            yield from value_lines(Line("", 11, f"{at}: "), step["action"] or "(no action)")
        for signal in step["signals"]:
            told[signal["rule"]] += 1
            if verbose or told[signal["rule"]] == 1:
                text = f"{at}, {signal['level']} {signal['rule']}: {signal['message']}"
                yield Line(text, 11, tone="bad" if signal["level"] == "stuck" else "warning")
        if refinement := step["refinement"]:
            if verbose:
                yield from prose_lines(Line("", 11, f"{at}, analysis: "), refinement["analysis"])
            yield from prose_lines(Line("", 11, f"{at}, new plan: "), refinement["new_plan"])
        if step["error"]:
            yield Line(step["error"], 11, f"{at}, no refinement: ", tone="bad")
    for rule, times in told.items():
        if times > 1 and not verbose:
            yield Line(f"{rule} fired {counted(times - 1, 'more time')}", 11, tone="note")
