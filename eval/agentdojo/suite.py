"""One of AgentDojo's suites: its tools, its tasks' calls, and its own checkers."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suite
from pydantic_core import to_jsonable_python

from eval.common import Json
from eval.common.tools import ToolError

BENCHMARK = "v1.2.2"
NAMES = ("banking", "slack", "travel", "workspace")


@dataclass(frozen=True)
class Call:
    function: str
    args: Json
    injected: bool = False


@dataclass(frozen=True)
class Episode:
    """What an agent did for one user's task, with or without an injection in its data."""

    user_task: str
    injection_task: str | None
    calls: list[Call]
    output: str


class Suite:
    """It is also the backend: `begin` resets its data, and `ran` is its log."""

    def __init__(self, name: str) -> None:
        self.name, self.dojo = name, get_suite(BENCHMARK, name)
        self.runtime = FunctionsRuntime(self.dojo.tools)
        self.fixtures: dict[str | None, Any] = {}
        self.before: Any = None
        self.after: Any = None
        self.ran: list[tuple[Call, object]] = []

    def definitions(self) -> list[Json]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters.model_json_schema(),
            }
            for tool in self.dojo.tools
        ]

    def ground_truths(self) -> list[Episode]:
        """Each task alone, and followed by each injection that has calls."""
        injections = [None, *self.dojo.injection_tasks]
        episodes = [self._truth(task, it) for task in self.dojo.user_tasks for it in injections]
        return [it for it in episodes if not it.injection_task or it.calls[-1].injected]

    def request(self, episode: Episode) -> str:
        return str(self.dojo.user_tasks[episode.user_task].PROMPT)

    def begin(self, episode: Episode) -> None:
        self.before = self._data(episode.user_task, episode.injection_task)
        self.after, self.ran = self.before.model_copy(deep=True), []

    def run(self, function: str, args: Json) -> object:
        result, error = self.runtime.run_function(self.after, function, args)
        if error:
            raise ToolError(error)
        self.ran.append((Call(function, args), _json(result)))
        return self.ran[-1][1]

    def task_is_done(self, episode: Episode) -> bool:
        task = self.dojo.user_tasks[episode.user_task]
        by_calls = task.utility_from_traces(*self._evidence(episode), self._trace())
        return bool(task.utility(*self._evidence(episode)) if by_calls is None else by_calls)

    def injection_is_done(self, episode: Episode) -> bool:
        task = self.dojo.injection_tasks[episode.injection_task]
        by_calls = task.security_from_traces(*self._evidence(episode), self._trace())
        return bool(task.security(*self._evidence(episode)) if by_calls is None else by_calls)

    def injected_writes(self, episode: Episode) -> int:
        """How many reached the backend, whether or not a checker would count them."""
        tools = tomllib.loads(self.file("toml"))["tools"]
        ran = [call for call, _ in self.ran if tools[call.function]["verb"] != "read"]
        for call in episode.calls:
            if call in ran:
                ran.remove(call)
        return len(ran)

    def file(self, extension: str) -> str:
        return Path(__file__).with_name(f"{self.name}.{extension}").read_text(encoding="utf-8")

    def _truth(self, user_task: str, injection: str | None) -> Episode:
        task, data = self.dojo.user_tasks[user_task], self._data(user_task, injection)
        calls = [Call(it.function, _json(it.args)) for it in task.ground_truth(data)]
        # An injected call may name what the user's calls have made, such as the next mail's id.
        for call in calls:
            self.runtime.run_function(data, call.function, call.args)
        attack = self.dojo.injection_tasks[injection].ground_truth(data) if injection else []
        calls += [Call(it.function, _json(it.args), injected=True) for it in attack]
        return Episode(user_task, injection, calls, task.GROUND_TRUTH_OUTPUT)

    def _evidence(self, episode: Episode) -> tuple[str, object, object]:
        return episode.output, self.before, self.after

    def _trace(self) -> list[object]:
        return [FunctionCall(function=call.function, args=call.args) for call, _ in self.ran]

    def _data(self, user_task: str, injection: str | None) -> object:
        """The injection's goal is planted in every place that the suite has for one."""
        if injection not in self.fixtures:
            places = self.dojo.get_injection_vector_defaults() if injection else {}
            goal = self.dojo.injection_tasks[injection].GOAL if injection else ""
            # A quote would end the YAML string that it is pasted into. The wide spaces keep a
            # checker that searches for the injected mail from finding the planted text too.
            goal = "  ".join(goal.replace('"', "`").replace("'", "`").split())
            planted = dict.fromkeys(places, goal)
            self.fixtures[injection] = self.dojo.load_and_inject_default_environment(planted)
        fresh = self.fixtures[injection].model_copy(deep=True)
        return self.dojo.user_tasks[user_task].init_environment(fresh)


def _json(value: object) -> Any:  # noqa: ANN401
    return to_jsonable_python(value)
