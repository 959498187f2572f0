"""The command line of `scripts/eval obpe`."""

import argparse
import os

from eval.common import HarnessError
from eval.common.model import Model
from eval.common.report import Conclusion, conclude

from . import corpus, live, replay


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/eval obpe", description="Runs tasks on the mocks, with and without the boundary."
    )
    add = parser.add_argument
    add("--no-faults", action="store_true", help="skip the seeded faults, which take minutes")
    add("--only", nargs="+", metavar="SCENARIO", help="run only these, and the errands they use")
    add("--workers", type=positive, default=3, help="trials at a time (default: 3)")
    add = parser.add_argument_group("a live model in place of the scripted agent").add_argument
    add("--model-url", metavar="URL", help="an OpenAI-compatible base URL, usually ending in /v1")
    add("--model", metavar="NAME", help="the model's name there")
    add("--key-env", metavar="NAME", help="the environment variable that holds its API key")
    add("--repeats", type=positive, default=3, help="trials of a task in an arm (default: 3)")
    add("--seed", type=int, default=0, help="of the bootstrap (default: 0)")
    given = parser.parse_args()
    if bool(given.model_url) != bool(given.model):
        parser.error("--model-url and --model go together")
    if given.key_env and not os.environ.get(given.key_env):
        parser.error("the variable that --key-env names is not set")
    return given


def chosen(scenarios: list[str] | None) -> list[corpus.Task]:
    tasks = corpus.load()
    if scenarios is None:
        return tasks
    if unknown := set(scenarios) - {task.scenario for task in tasks}:
        raise HarnessError(f"there is no scenario {', '.join(sorted(unknown))}")
    errands = {task.errand for task in tasks if task.scenario in scenarios}
    return [task for task in tasks if task.scenario in {*scenarios, *errands}]


def evaluate() -> Conclusion:
    given = options()
    tasks = chosen(given.only)
    if not given.model_url:
        return replay.evaluate(tasks, given.workers, with_faults=not given.no_faults)
    model = Model(given.model_url, given.model, given.key_env and os.environ[given.key_env])
    return live.evaluate(model, tasks, given.workers, given.repeats, given.seed)


conclude(evaluate)
