# One frozen machine translation serves every Portuguese condition. It is an adaptation of PROMISE NFR,
# so it carries that set's credit and its licence, CC BY-SA 3.0: see data/README.md.
title: PROMISE NFR, machine-translated into Portuguese
settings:
  task: translation
  source: promise
  into: pt
  workflow: translate
  model: granite3.3:2b
  num_ctx: 2048
  num_predict: 320
