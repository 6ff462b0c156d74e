"""Playing a recorded run through a monitor and a refiner. No recorded command is run."""

from collections.abc import Iterator
from typing import NamedTuple

from ..models.protocol import Model, ModelError
from .monitor import Monitor, Signal
from .refiner import Cooldown, PlanRefiner, Refinement, RefinerConfig, RefinerInput
from .trajectory import Trajectory, TrajectoryStep


class Replayed(NamedTuple):
    step: TrajectoryStep
    phase: str
    signals: list[Signal]
    triggered: bool  # its signals call for a refinement, whether or not there is a model
    refinement: Refinement | None = None
    error: ModelError | None = None  # why the model gave none


def replay(
    trajectory: Trajectory,
    model: Model | None = None,
    config: RefinerConfig | None = None,
    monitor: Monitor | None = None,
) -> Iterator[Replayed]:
    """Yield each step with what is made of it. A `ModelError` is reported, and ends nothing."""
    monitor = monitor or Monitor()
    config = config or RefinerConfig()
    refiner = None if model is None else PlanRefiner(model, config)
    cooldown = Cooldown(config.min_steps)
    for count, step in enumerate(trajectory.steps, 1):
        signals = monitor.observe(step)
        played = Replayed(step, monitor.phase, signals, cooldown.admits(signals, count))
        if refiner and played.triggered:
            given = RefinerInput(trajectory.task, trajectory.steps[:count], monitor.summary())
            try:
                played = played._replace(refinement=refiner.refine_plan(given))
            except ModelError as error:
                played = played._replace(error=error)
        yield played
