# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Scores classifiers that you have already trained. Edit the paths, and see docs/guides/own-models.md.

stages:
  corpus:
    path: ../data/pairs.csv

  # These must be the folds and shares that the models were trained with. To use yours, name a corpus column:
  # `fold_column` (each row's test fold, from 0) or `role_column` (train, validation, calibration or test).
  split:
    folds: 3
    stable: true
    validation: 0.1
    calibration: 0.1

  tokenizer:
    name: ../models/fold-0/member-0

  tokenize: {}

  # Folders saved by Transformers, or .onnx files.
  import:
    path: ../models/fold-{fold}/member-{member}
    matrix: {member: 3}

  infer: {}

  dropout:
    matrix: {member: [0], rate: [0.1, 0.3]}
    passes: 20

  extract:
    matrix: {member: [0]}

  density: {estimator: histogram, bins: 20}
  kde: {kind: density, estimator: kde}

  softmax: {kind: score, method: softmax}
  mcd: {kind: score, method: mcd}
  deb: {kind: score, method: deb}
  fde_hist: {kind: score, method: fde_hist, reads: [density]}
  fde_kde: {kind: score, method: fde_kde, reads: [kde]}
  fde_margin: {kind: score, method: fde_margin}
  mahalanobis: {kind: score, method: mahalanobis}
  relative: {kind: score, method: relative_mahalanobis}
  gmm: {kind: score, method: gmm}
  knn: {kind: score, method: knn}

  # These two pick among the scores that they read, on each fold's validation rows.
  chosen: {kind: score, method: chosen, reads: [fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn]}
  hybrid: {kind: score, method: hybrid, reads: [fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn]}

  # Conformal sets need `calibration` rows that the models never trained on.
  calibrate:
    coverage: 0.9

  evaluate: {}
  compare: {}

  # What `duda predict` loads: one fold's single model, with thresholds from that fold's calibration rows.
  bundle:
    matrix: {fold: [0], member: [0]}
    target_error: 0.12   # Promised, with a confidence of 0.9.

  # Which labels may be wrong, and whether the accuracy rests on near-copies or on characters that leak the label.
  label_issues: {}
  near_duplicates: {}
  shortcuts: {}
  report: {}
