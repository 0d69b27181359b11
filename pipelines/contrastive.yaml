# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# What does contrastive training do to the accuracy, to plain feature density and to spotting other domains?
# Each method trains by itself and runs every later stage. docs/reference/results.md has the outcome, and where to get the data.
#
#   --set corpus.path=FILE --set ood.corpora.other.path=FILE

stages:
  corpus: {name: feina, path: ../data/feina/feina.xlsx, complex: Segment, simple: Proposal}
  model: {kind: checkpoint, name: ibm-granite/granite-embedding-107m-multilingual}
  split: {folds: 5, validation: 0.06, calibration: 0.06, matrix: {fold: [0]}}
  tokenize: {}
  freeze: {top_layers: 2}
  ood: {corpora: {other: {path: ../data/ud-pud/sentences.txt}}}
  embed: {}
  probe: {}
  race: {matrix: {candidates: [[probe], [contrastive], [finetune]]}}
  infer: {}
  extract: {}
  density: {estimator: histogram, bins: 20}
  softmax: {kind: score, method: softmax}
  fde_hist: {kind: score, method: fde_hist}
  fde_margin: {kind: score, method: fde_margin}
  mahalanobis: {kind: score, method: mahalanobis}
  evaluate: {}
  compare: {}
  report: {}
