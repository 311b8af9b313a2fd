# GATiT as its paper has it: none of our additions, and the hyperparameters of its table 3.
# Add one of its ablations with --set model.ablation=mhsa|no_gcn|no_attention|no_diseases|no_context|no_extras.
features:
  window: 512
  max_nodes: 50
  relevance: names # `encoder` is eq. 7 to the letter, at one encoder pass per node
model:
  kind: gatit
  match: false
  label_vectors: false
  words: false
  dropout: 0.3
  gat_layers: 4
training:
  batch_size: 8
  encoder_rate: 1.0e-5 # the new layers keep the default rate: they start from nothing
