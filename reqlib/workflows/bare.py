"""One model call, with no tools."""

from langgraph.graph import START, StateGraph

from reqlib.contracts import Ask, Json, State
from reqlib.workflows.agents import Agent, CallOptions


class Options(CallOptions):
    pass


def build(ask: Ask, options: Options) -> StateGraph:
    def solver(state: State) -> Json:
        return Agent(ask, options, "solver").answer().final()

    return StateGraph(State).add_node(solver).add_edge(START, "solver")
