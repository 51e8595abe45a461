"""Control: one agent is sampled again and again, and the answers vote (arXiv 2203.11171)."""

from langgraph.graph import START, StateGraph
from pydantic import PositiveFloat, PositiveInt

from reqlib.contracts import Ask, Json
from reqlib.workflows.agents import Agent, rank, solve
from reqlib.workflows.agents.budget import BudgetOptions, Spending


class Options(BudgetOptions):
    samples: PositiveInt = 5  # when there is no target
    sample_temperature: PositiveFloat = 0.7

    @property
    def solves(self) -> int:
        return self.samples


def build(ask: Ask, options: Options) -> StateGraph:
    def sample(state: Spending) -> Json:
        sampling = {"temperature": options.sample_temperature}
        turn = solve(Agent(ask, options, f"sample {state.round + 1}", sampling=sampling))
        return state.after(turn, ask.spent)

    def vote(state: Spending) -> Json:
        agent = Agent(ask, options, "vote", 2)
        return agent.answered(state.turns[rank(agent, state.turns)[0]]).final()

    def next_step(state: Spending) -> str:
        return "sample" if options.goes_on(state) else "vote"

    graph = StateGraph(Spending).add_node(sample).add_node(vote)
    return graph.add_edge(START, "sample").add_conditional_edges("sample", next_step)
