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
    reads: [corpus]
    folds: 2
    stable: true
    validation: 0.25
    calibration: 0.25

  import:
    reads: [split]
    name: distilbert/distilbert-base-uncased-finetuned-sst-2-english

  tokenize:
    reads: [corpus, import]

  infer:
    reads: [import, tokenize, split]

  dropout:
    reads: [import, tokenize, split]
    passes: 10

  extract:
    reads: [import, tokenize, split]

  softmax: {kind: score, method: softmax, reads: [infer]}
  mcd: {kind: score, method: mcd, reads: [infer, dropout]}
  mahalanobis: {kind: score, method: mahalanobis, reads: [infer, extract, split]}
  relative: {kind: score, method: relative_mahalanobis, reads: [infer, extract, split]}
  knn: {kind: score, method: knn, reads: [infer, extract, split]}
  hybrid: {kind: score, method: hybrid, reads: [infer, mahalanobis, relative, knn]}

  calibrate:
    reads: [infer, split]

  evaluate:
    reads: [corpus, infer, softmax, mcd, mahalanobis, relative, knn, hybrid]

  compare:
    reads: [evaluate]

  bundle:
    reads: [corpus, tokenize, split, import, infer, extract]
    matrix: {fold: [0]}
    target_error: 0.05

  # Which labels may be wrong, and whether the accuracy rests on characters that leak the label.
  label_issues: {reads: [corpus, infer, extract]}
  shortcuts: {reads: [corpus, tokenize, split, import]}

  report:
    reads: [corpus, tokenize, infer, extract, calibrate, evaluate, compare, label_issues, shortcuts]
