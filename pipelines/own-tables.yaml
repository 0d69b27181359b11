# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Scores predictions, samples and latents that you made with any framework. It needs no model and
# no ONNX Runtime. docs/guides/own-tables.md lists the columns.
#
#   duda run pipelines/own-tables.yaml --set corpus.predictions=FILE \
#     --set corpus.samples=FILE --set corpus.latents=FILE
#
# Give the ones that you have. The report names the scores that the others would add.

stages:
  corpus:
    kind: tables

  unpack: {}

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

  compare:
    target_error: 0.12   # What the report's decision rule promises, with a confidence of 0.9.

  # Which labels may be wrong, and which test texts are nearly in the training set.
  label_issues: {}
  near_duplicates: {}
  report: {}
