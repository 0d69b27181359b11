# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Scores classifiers that you have already trained. Edit the paths, and see docs/own-models.md.

stages:
  corpus:
    path: ../data/pairs.csv

  # These must be the folds that the models were trained on. To use yours, name a corpus column:
  # `fold_column` (each row's test fold, from 0) or `role_column` (train, validation or test).
  split:
    reads: [corpus]
    folds: 3

  tokenizer:
    name: ../models/fold-0/member-0

  tokenize:
    reads: [corpus, tokenizer]

  # Folders saved by Transformers, or .onnx files.
  import:
    reads: [split]
    path: ../models/fold-{fold}/member-{member}
    matrix: {member: 3}

  infer:
    reads: [import, tokenize, split]

  dropout:
    reads: [import, tokenize, split]
    matrix: {member: [0], rate: [0.1, 0.3]}
    passes: 20

  extract:
    reads: [import, tokenize, split]
    matrix: {member: [0]}

  density: {reads: [extract], estimator: histogram, bins: 20}
  kde: {kind: density, reads: [extract], estimator: kde}

  softmax: {kind: score, method: softmax, reads: [infer]}
  mcd: {kind: score, method: mcd, reads: [infer, dropout]}
  deb: {kind: score, method: deb, reads: [infer, split]}
  fde_hist: {kind: score, method: fde_hist, reads: [infer, extract, density]}
  fde_kde: {kind: score, method: fde_kde, reads: [infer, extract, kde]}

  evaluate:
    reads: [corpus, infer, softmax, mcd, deb, fde_hist, fde_kde]

  compare:
    reads: [evaluate]

  report:
    reads: [corpus, tokenize, evaluate, compare]
