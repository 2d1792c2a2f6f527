# Fine-tunes a convolutional backbone as is usual today, on every training photo.
backbone: efficientnetv2-b0
dropout: 0.2
drop_connect: 0.2

# A bird fills a few cells of the feature map, which the mean would drown in background.
pool: max

# Detail tells look-alike species apart, and is worth more than further epochs. A set of 448 pixels gives
# the 352 at their own sharpness; one of 224 is enlarged to them.
crop: 0.786
enlarge: 2
max_size: 352
min_area: 0.25
mirror: true
test_mirror: true

batch: 8

# On a few hundred photos, batch norms that learn their own statistics cost accuracy.
trains: late-layers
epochs: 6
optimiser: adam
learning_rate: 6.0e-4
backbone_rate: 0.2
weight_decay: 0.05
schedule: cosine
warmup_epochs: 1
label_smoothing: 0.1
average: 0.99
