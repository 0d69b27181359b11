# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Scores classifiers that you have already trained. Edit the paths, and see docs/own-models.md.

stages:
  corpus:
    path: ../data/pairs.csv

  # These must be the folds and shares that the models were trained with. To use yours, name a corpus column:
  # `fold_column` (each row's test fold, from 0) or `role_column` (train, validation, calibration or test).
  split:
    reads: [corpus]
    folds: 3
    stable: true
    validation: 0.1
    calibration: 0.1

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
  fde_margin: {kind: score, method: fde_margin, reads: [infer, extract, split]}
  mahalanobis: {kind: score, method: mahalanobis, reads: [infer, extract, split]}
  relative: {kind: score, method: relative_mahalanobis, reads: [infer, extract, split]}
  gmm: {kind: score, method: gmm, reads: [infer, extract, split]}
  knn: {kind: score, method: knn, reads: [infer, extract, split]}

  # These two pick among the scores that they read, on each fold's validation rows.
  chosen: {kind: score, method: chosen, reads: [infer, fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn]}
  hybrid: {kind: score, method: hybrid, reads: [infer, fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn]}

  # Conformal sets need `calibration` rows that the models never trained on.
  calibrate:
    reads: [infer, split]
    coverage: 0.9

  evaluate:
    reads: [corpus, infer, softmax, mcd, deb, fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn, chosen, hybrid]

  compare:
    reads: [evaluate]

  # What `duda predict` loads: one fold's single model, with thresholds from that fold's calibration rows.
  bundle:
    reads: [corpus, tokenizer, tokenize, split, import, infer, extract]
    matrix: {fold: [0], member: [0]}
    target_error: 0.12   # Promised, with a confidence of 0.9.

  # Which labels may be wrong, and whether the accuracy rests on near-copies or on characters that leak the label.
  label_issues: {reads: [corpus, infer, extract]}
  near_duplicates: {reads: [corpus, split, infer]}
  shortcuts: {reads: [corpus, tokenizer, tokenize, split, import]}

  report:
    reads: [corpus, tokenize, infer, extract, calibrate, evaluate, compare, label_issues, near_duplicates, shortcuts]
