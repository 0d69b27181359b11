# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# How far can a classifier from the Hugging Face hub be trusted on your texts? It trains nothing.
# The file needs labelled texts that the model has never seen, with the model's own class names.
#
#   --set import.name=OWNER/MODEL --set corpus.path=FILE

stages:
  corpus:
    path: ../texts.csv
    text: text
    label: label

  # Every fold has the same model. Its other rows fit the scores and the thresholds.
  split:
    folds: 2
    stable: true
    validation: 0.25
    calibration: 0.25

  import:
    name: distilbert/distilbert-base-uncased-finetuned-sst-2-english

  tokenize: {}
  infer: {}

  dropout:
    passes: 10

  extract: {}

  softmax: {kind: score, method: softmax}
  mcd: {kind: score, method: mcd}
  mahalanobis: {kind: score, method: mahalanobis}
  relative: {kind: score, method: relative_mahalanobis}
  knn: {kind: score, method: knn}
  hybrid: {kind: score, method: hybrid, reads: [mahalanobis, relative, knn]}

  calibrate: {}
  evaluate: {}
  compare: {}

  bundle:
    matrix: {fold: [0]}
    target_error: 0.05

  # Which labels may be wrong, and whether the accuracy rests on characters that leak the label.
  label_issues: {}
  shortcuts: {}
  report: {}
