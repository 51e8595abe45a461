# Every workflow on a few items, in sizes cut to fit two CPU cores. It shows the method; it cannot rank.
# The paper's sizes are the defaults: see docs/workflows.md.
title: Do more agents help? A small run on two cores
notebooks: [7, 8, 9]
settings:
  model: smollm2:1.7b
  limit: 3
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
  workflow: [anchor]
  task: [math, aime, gsm8k, drop, bbh, mmlu_pro, humaneval, mbpp, hotpotqa, ifeval]
also:
  - settings: {limit: 1}
    factors:
      task: &few [gsm8k, mmlu_pro, mbpp]
      workflow: [bare, react, evoagent, debate, camel, autogen, jarvis, chateval, team]
  - settings: {limit: 1}
    factors: {task: *few, workflow: [self_consistency, self_revision], budget_of: [debate]}
  - settings: {limit: 1}
    factors: {task: *few, workflow: [anchor], repeat: [1]}
  - settings: {limit: 2}
    factors: {task: [gaia], workflow: [anchor, team]}
