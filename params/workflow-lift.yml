# About five hours of two CPU cores. GSM8K was chosen on development items, by workflow-lift-choice.
# Rounds, populations and answers are cut to fit; the paper's sizes are the defaults (docs/workflows.md).
title: Do more agents help? A small model on GSM8K
notebooks: [7, 8, 9]
settings:
  model: smollm2:1.7b
  task: gsm8k
  limit: 48
  temperature: 0.2
  num_ctx: 4096
  num_predict: 256
  brief: true
  max_steps: 3
  search_steps: 2
  rounds: 2
  children: 1
  mutants: 1
  finalists: 2
  max_subtasks: 2
  max_agents: 4
  max_repairs: 1
  gaia_folder: data/gaia-sample
factors:
  workflow: [anchor, bare, react, evoagent, debate, camel, autogen, jarvis, chateval, team]
also:
  - factors: {workflow: [self_consistency, self_revision], budget_of: [debate, team]}
  - factors: {workflow: [anchor], repeat: [1]}
  # The backend check, on the cheapest workflows and the first half of the items.
  - settings: {limit: 24}
    factors: {model: [granite3.3:2b], workflow: [anchor, bare, autogen, jarvis]}
  - factors: {task: [gaia], workflow: [anchor, jarvis]}
  - settings: {task: gaia, workflow: team}
    design: one_at_a_time
    factors:
      delegation: [true, false]
      fixed_team: [false, true]
      artifacts: [true, false]
      gate: [true, false]
      shared_context: [false, true]
