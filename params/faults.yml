# The answers here come from a script, not a model: a valid one, with one thing broken at every attempt.
title: Which faults does each architecture contain? (scripted answers)
notebooks: ["05"]
settings: {task: sample, limit: 1, backend: scripted, model: scripted, fault_rate: 1, fault_clears: false}
factors:
  workflow: [baseline, two_call, pipeline]
  fault:
    - confidence_above_1
    - confidence_negative
    - confidence_nan
    - score_above_1
    - score_negative
    - rank_zero
    - confidence_wrong_type
    - type_invalid_enum
    - type_missing
    - classification_malformed_json
    - priority_invalid_enum
    - priority_missing
    - prioritization_malformed_json
