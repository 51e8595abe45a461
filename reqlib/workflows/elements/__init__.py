"""Classify and prioritise a requirement, with each element of the architecture a setting."""

from typing import Any

from reqlib.contracts import Ask
from reqlib.errors import BadAnswer
from reqlib.workflows.elements.options import Options, Shared
from reqlib.workflows.elements.steps import State, Steps

__all__ = ["Options", "Shared", "build"]


def build(ask: Ask, options: Options) -> Any:
    steps = Steps(ask, options)
    return _graph(steps) if options.orchestration == "langgraph" else _direct(steps)


def _unfinished(state: State) -> bool:
    """The final record was refused, and there are attempts left."""
    return state.answer is None and state.end != "dropped"


def _graph(steps: Steps) -> Any:
    from langgraph.graph import END, START, StateGraph

    nodes: list[Any] = steps.in_order()
    first = nodes[0].__name__
    graph = StateGraph(State).add_sequence(nodes).add_edge(START, first)
    if steps.options.check == "none":
        graph.add_conditional_edges("cross_check", _unfinished, {True: first, False: END})
    return graph


def _direct(steps: Steps) -> Any:
    def run(text: str) -> Any:
        state = State(text=text)
        while _unfinished(state):
            for step in steps.in_order():
                state = state.model_copy(update=step(state))
        if state.end == "dropped":
            raise BadAnswer("dropped", "a value was out of range at every attempt")
        return state.answer

    return run
