# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The whole experiment in a few minutes on two cores: a small multilingual BERT, its top two layers
# fine-tuned on the model-written sample rewrites, and every uncertainty score.
#
# For your own rewrites: --set corpus.path=FILE --set corpus.complex=COL --set corpus.simple=COL
# For labelled texts:   --set corpus.path=FILE --set corpus.text=COL --set corpus.label=COL

stages:
  corpus:
    path: ../data/pairs.csv

  model:
    kind: checkpoint
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

  split:
    folds: 5
    calibration: 0.2   # About 200 texts. A promise on fewer sends far more to review.

  tokenize: {}

  freeze:
    top_layers: 2

  finetune:
    matrix: {member: 3}
    epochs: 4
    batch_size: 16
    learning_rate: 3.0e-4

  # A baseline for the report: a linear classifier on the untrained model's embeddings.
  embed: {}
  probe: {}

  export: {}
  infer: {}

  dropout:
    matrix: {member: [0], rate: [0.1, 0.3]}
    passes: 10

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
