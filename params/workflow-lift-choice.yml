# Chooses workflow-lift's benchmark, on development items: the short-answer one whose accuracy is nearest to a half.
title: Where is the anchor at neither floor nor ceiling?
notebooks: [7]
settings:
  workflow: anchor
  model: smollm2:1.7b
  split: dev
  limit: 16
  temperature: 0.2
  num_ctx: 4096
  num_predict: 256
  brief: true
  max_steps: 3
factors:
  task: [gsm8k, bbh, mmlu_pro, drop]
