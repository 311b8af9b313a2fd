# What a sweep varies: any model, training or features setting of docs/settings.md, by its dotted name.
# Give a list of values, or a range; `log: true` draws from it on a log scale.
# On a cluster, the copy on S3 counts: aws s3 cp tune/search_space.yaml s3://BUCKET/config/
model.omega1: {low: 0.0, high: 1.0}
model.omega2: {low: 0.0, high: 1.0}
model.dropout: {low: 0.0, high: 0.5}
model.gat_layers: {low: 1, high: 5}
# training.rate: {low: 0.0002, high: 0.01, log: true}
# features.max_nodes: [25, 50]
