# A first run in a few minutes. So small a model, on so few rows, shows the machinery and proves nothing.
title: "Quickstart: three architectures on the sample backlog"
notebooks: [1]
settings:
  task: sample
  limit: 8
  model: hf:HuggingFaceTB/SmolLM2-360M-Instruct
  num_ctx: 2048
  num_predict: 128
factors:
  workflow: [baseline, two_call, pipeline]
