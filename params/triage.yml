# The candidates for `reqlib triage`, each on projects that it was not fitted on.
# `python -m reqlib.fitting` fits them, from this study's uncalibrated first tokens: see docs/triage.md.
title: What is the best way to triage a backlog on a laptop?
notebooks: [10]
needs: [translation]
settings:
  task: promise
  model: hf:HuggingFaceTB/SmolLM2-1.7B-Instruct
  held_out: true
  num_ctx: 2048
  num_predict: 128
factors:
  language: [en, pt]
  workflow: [stack, cascade, embedding, one_token]
also:
  - factors: {language: [en, pt], workflow: [one_token], calibrated: [false]}
  # A stronger language model, which huggingface.co alone cannot give to Ollama.
  - settings: {model: granite3.3:2b}
    factors: {language: [en, pt], workflow: [stack, cascade]}
  - settings: {model: granite3.3:2b}
    factors: {language: [en, pt], workflow: [one_token], calibrated: [false]}
  # These two are slow, and so run on the first rows only.
  - settings: {limit: 40}
    factors: {language: [en], workflow: [one_token], calibrated: [false], nearest: [3]}
  - settings: {limit: 12}
    factors: {language: [en], workflow: [pipeline]}
  # The check: what ships, on sets that played no part in making it.
  - factors: {task: [dronology, leeds, reqview, wasp], language: [en], workflow: [cascade], held_out: [false]}
