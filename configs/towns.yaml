# towns.cfg in the other spelling. The two train to the same weights.

net:
  batch: 32
  time_steps: 32
  epochs: 5
  optimizer: adamw
  learning_rate: 1e-2
  decay: 0.1
  burn_in: 20
  power: 1
  cooldown: 0.7
  max_grad_norm: 1
  precision: bf16

data:
  type: text
  train: ../data/towns.txt  # relative to this file
  valid_fraction: 0.05

layers:
  - lstm: {output: 256, init_range: 1}
  - connected: {output: auto, activation: linear}
  - softmax
