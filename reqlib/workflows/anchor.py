"""The single agent that lift is measured against: one solve."""

from langgraph.graph import START, StateGraph

from reqlib.contracts import Ask, Json, State
from reqlib.workflows.agents import Agent, LoopOptions, solve


class Options(LoopOptions):
    pass


def build(ask: Ask, options: Options) -> StateGraph:
    def solver(state: State) -> Json:
        return solve(Agent(ask, options, "solver")).final()

    return StateGraph(State).add_node(solver).add_edge(START, "solver")
