# Hugging Face's smolagents under the aligned protocol. Install it first:
#   python -m venv .agents && .agents/bin/pip install "smolagents[openai]"
title: An external agent on the same items
notebooks: [9]
settings:
  task: gsm8k
  limit: 2
  model: smollm2:1.7b
  temperature: 0.2
  num_ctx: 8192
  num_predict: 256
  workflow: external
  agent_name: smolagents
  agent_folder: .agents
  max_calls: 3
  declared: {tools: its own Python interpreter, retry and stop rules: "a call of final_answer, or two steps"}
  command:
    - python
    - -c
    - |
      import sys
      from smolagents import CodeAgent, OpenAIServerModel
      agent = CodeAgent([], OpenAIServerModel("any"), max_steps=2, verbosity_level=-1)
      print("Final answer:", agent.run(sys.stdin.read()))
