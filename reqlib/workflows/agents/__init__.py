"""What the agent workflows are built from: plain calls, typed calls, and two tool loops."""

from reqlib.workflows.agents.act import Verdict, act, review
from reqlib.workflows.agents.agent import (
    Agent,
    CallOptions,
    LoopOptions,
    RolePrompt,
    RoundOptions,
    Service,
    Talk,
    Turn,
    one_of,
)
from reqlib.workflows.agents.rank import rank
from reqlib.workflows.agents.solve import solve, work

__all__ = [
    "Agent",
    "CallOptions",
    "LoopOptions",
    "RolePrompt",
    "RoundOptions",
    "Service",
    "Talk",
    "Turn",
    "Verdict",
    "act",
    "one_of",
    "rank",
    "review",
    "solve",
    "work",
]
