# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Does feature density find errors better after longer training? This is thesis.yaml's training with no early
# stop, on one fold, and it scores the model of every epoch. docs/reference/results.md has the outcome. It takes
# hours on two cores. If it is stopped, the same command resumes it.
#
# duda does not ship FEINA. Put it under data/ as named below, or give --set corpus.path=FILE.
#
# For the smaller model, on three folds:
#
#   duda run pipelines/epochs.yaml --set 'finetune.matrix.fold=[0, 1, 2]' \
#     --set model.name=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

stages:
  corpus:
    name: feina
    path: ../data/feina/feina.xlsx
    complex: Segment
    simple: Proposal

  model:
    kind: checkpoint
    name: google-bert/bert-base-multilingual-cased

  split: {folds: 10, stable: false, calibration: 0}
  tokenize: {windows: 1}

  finetune:
    matrix: {fold: [0]}
    epochs: 6
    batch_size: 8
    learning_rate: 3.42e-5
    weight_decay: 0.4
    keep_epochs: true

  export: {}
  infer: {}
  extract: {}

  density: {estimator: histogram, bins: 20}
  kde: {kind: density, estimator: kde}

  softmax: {kind: score, method: softmax}
  fde_hist: {kind: score, method: fde_hist, reads: [density], lookups: [containing, nearest_edge]}
  fde_kde: {kind: score, method: fde_kde, reads: [kde]}
  fde_margin: {kind: score, method: fde_margin}

  evaluate: {}
  compare: {}
  report: {}
