# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Scores predictions, samples and latents that you made with any framework. It needs no model and
# no ONNX Runtime. docs/own-tables.md lists the columns.
#
#   duda run pipelines/own-tables.yaml --set corpus.predictions=FILE \
#     --set corpus.samples=FILE --set corpus.latents=FILE
#
# Give the ones that you have. The report names the scores that the others would add.

stages:
  corpus:
    kind: tables

  unpack:
    reads: [corpus]

  density: {reads: [unpack], estimator: histogram, bins: 20}
  kde: {kind: density, reads: [unpack], estimator: kde}

  softmax: {kind: score, method: softmax, reads: [unpack]}
  mcd: {kind: score, method: mcd, reads: [unpack]}
  deb: {kind: score, method: deb, reads: [unpack]}
  fde_hist: {kind: score, method: fde_hist, reads: [unpack, density]}
  fde_kde: {kind: score, method: fde_kde, reads: [unpack, kde]}
  fde_margin: {kind: score, method: fde_margin, reads: [unpack]}
  mahalanobis: {kind: score, method: mahalanobis, reads: [unpack]}
  relative: {kind: score, method: relative_mahalanobis, reads: [unpack]}
  gmm: {kind: score, method: gmm, reads: [unpack]}
  knn: {kind: score, method: knn, reads: [unpack]}

  # These two pick among the scores that they read, on each fold's validation rows.
  chosen: {kind: score, method: chosen, reads: [unpack, fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn]}
  hybrid: {kind: score, method: hybrid, reads: [unpack, fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn]}

  calibrate:
    reads: [unpack]
    coverage: 0.9

  evaluate:
    reads: [corpus, unpack, softmax, mcd, deb, fde_hist, fde_kde, fde_margin, mahalanobis, relative, gmm, knn, chosen, hybrid]

  compare:
    reads: [evaluate]
    target_error: 0.12   # What the report's decision rule promises, with a confidence of 0.9.

  # Which labels may be wrong, and which test texts are nearly in the training set.
  label_issues: {reads: [corpus, unpack]}
  near_duplicates: {reads: [corpus, unpack]}

  report:
    reads: [corpus, unpack, calibrate, evaluate, compare, label_issues, near_duplicates]
