"""The driving domain in the rule language: inputs, signals, agents, cars and road environments."""
