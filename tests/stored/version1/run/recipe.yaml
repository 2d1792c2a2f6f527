backbone: "resnet18"
weights: "../pretrained.safetensors"
epa: true
csw: true
head: [8]
head_norm: "before-relu"
dropout: 0.25
drop_connect: 0.0
size: 0
crop: 0.875
enlarge: 2.0
min_area: 1.0
mirror: false
rotation: 0.0
erase: 0.0
test_mirror: true
batch: 4
micro_batch: 4
equal_steps: false
validation: 0.33
stages:
  - trains: "head"
    epochs: 1
    patience: 0
    optimiser: "adam"
    learning_rate: 0.0005
    backbone_rate: 1.0
    momentum: 0.9
    weight_decay: 0.0
    schedule: "constant"
    final_rate: 0.0
    decay_power: 1.0
    decay_epochs: 0
    warmup_epochs: 0.0
    label_smoothing: 0.0
    average: 0.0
  - trains: "head"
    epochs: 3
    patience: 3
    optimiser: "adam"
    learning_rate: 0.0005
    backbone_rate: 1.0
    momentum: 0.9
    weight_decay: 0.0
    schedule: "cosine"
    final_rate: 0.0
    decay_power: 1.0
    decay_epochs: 0
    warmup_epochs: 0.0
    label_smoothing: 0.0
    average: 0.5
regimes:
  "hybrid":
    views: ["photo", "cutout"]
    mirror: true
    shift: 0.05
    rotation: 5.0
    zoom: 0.05
    fill: [0, 0, 0]
