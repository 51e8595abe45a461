# The Portuguese text of typed-state-paper, by a model that its users already have.
title: PROMISE NFR, machine-translated into Portuguese
settings: {task: translation, source: promise, into: pt, workflow: translate, model: "qwen2.5:7b", num_predict: 320}
