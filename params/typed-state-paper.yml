# The grid as published (arXiv 2610.31280). Its 7-8B models want a GPU.
title: Three architectures on the paper's models
notebooks: [1, 2, 3, 4]
needs: [translation-paper, faults]
settings:
  task: promise
  translation: translation-paper
  examples: false
  reason: sentences
  num_predict: 512
factors:
  model: [qwen2.5:7b, llama3.1:8b, mistral:7b]
  language: [en, pt]
  workflow: [baseline, two_call, pipeline]
also:
  - settings: {model: qwen2.5:7b, language: en, workflow: pipeline, repeat: 1}
contrasts:
  - {factor: workflow, levels: [baseline, pipeline]}
