# Every benchmark and workflow on a few items, in workflow-lift's sizes. It shows them at work; it cannot rank.
title: A tour of every benchmark and workflow
notebooks: [7]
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
