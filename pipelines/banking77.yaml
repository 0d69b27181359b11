# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# 77 classes: the intents of Banking77 (Casanueva et al. 2020) on its official split, with CLINC150's
# out-of-scope queries (Larson et al. 2019) as another domain. docs/reference/results.md says where to get both.
#
#   --set 'corpus.path={train: FILE, test: FILE}' --set ood.corpora.clinc.path=FILE

stages:
  corpus:
    name: banking77
    path:
      train: ../data/banking77/train.csv
      test: ../data/banking77/test.csv
    text: text
    label: category

  model:
    kind: checkpoint
    name: sentence-transformers/all-MiniLM-L6-v2

  # Both shares are drawn from the training file.
  split:
    validation: 0.08
    calibration: 0.07

  tokenize:
    max_tokens: 128

  ood:
    corpora:
      clinc: {path: ../data/clinc/oos_test.txt}

  # Every layer is trained. The validation rows choose the rate, and the epoch to keep.
  finetune:
    matrix: {learning_rate: [1.0e-4, 3.0e-4]}
    epochs: 6
    batch_size: 32
    warmup: 0.1
    weight_decay: 0.01

  # A baseline for the report: a linear classifier on the untrained model's embeddings.
  embed: {}
  probe: {}

  export: {}
  infer: {}

  dropout:
    rate: 0.1
    passes: 10

  extract: {}

  density: {estimator: histogram, bins: 20}

  softmax: {kind: score, method: softmax}
  mcd: {kind: score, method: mcd}
  fde_hist: {kind: score, method: fde_hist}
  fde_margin: {kind: score, method: fde_margin}
  mahalanobis: {kind: score, method: mahalanobis}
  relative: {kind: score, method: relative_mahalanobis}
  gmm: {kind: score, method: gmm}
  knn: {kind: score, method: knn}

  # These two pick among the scores that they read, on the validation rows.
  chosen: {kind: score, method: chosen, reads: [fde_hist, fde_margin, mahalanobis, relative, gmm, knn]}
  hybrid: {kind: score, method: hybrid, reads: [fde_hist, fde_margin, mahalanobis, relative, gmm, knn]}

  calibrate:
    coverage: 0.9

  evaluate: {}
  compare: {}

  bundle:
    matrix: {target_error: [0.02, 0.05]}

  # Which labels may be wrong, and whether the accuracy rests on near-copies or on characters that leak the label.
  label_issues: {}
  near_duplicates: {}
  shortcuts: {}

  report:
    title: How far can a classifier of 77 intents be trusted?
