# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The study of docs/reference/results.md: all of FEINA in ten folds, on two cores, with every score on several
# layers and poolings, and two out-of-domain corpora. If it is stopped, the same command resumes it.
#
# duda ships none of the three corpora. docs/reference/results.md says where to get them. Put them under data/
# as named below, or point to them:
#
#   duda run pipelines/feina-cpu.yaml --set corpus.path=FILE \
#     --set ood.corpora.ud-pud.path=FILE --set ood.corpora.align-and-shine.path=FILE

stages:
  corpus:
    name: feina
    path: ../data/feina/feina.xlsx
    complex: Segment
    simple: Proposal

  model:
    kind: checkpoint
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

  split:
    folds: 10
    calibration: 0.05

  tokenize: {windows: 1}   # A longer text loses its end.

  freeze:
    top_layers: 2

  ood:
    corpora:
      ud-pud: {path: ../data/ud-pud/sentences.txt}
      align-and-shine: {path: ../data/align-and-shine/final_filtered_pairs_es.csv, text: wiki_text, limit: 500}

  finetune:
    matrix: {member: 4}
    epochs: 2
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

  # Layer 10 is the last frozen one.
  extract:
    matrix: {member: [0], layer: [12, 11, 10], pooling: [cls, mean]}

  pooler:
    kind: extract
    matrix: {member: [0]}
    pooling: pooler

  density: {reads: [extract], estimator: histogram, bins: 20}
  kde: {kind: density, reads: [extract], estimator: kde}
  pooler_density: {kind: density, reads: [pooler], estimator: histogram, bins: 20}
  pooler_kde: {kind: density, reads: [pooler], estimator: kde}

  softmax: {kind: score, method: softmax}
  mcd: {kind: score, method: mcd, n: [2, 5, 10], reductions: [entropy, variance]}
  deb: {kind: score, method: deb, n: [2, 3, 4], reductions: [entropy, variance]}

  fde_hist: {kind: score, method: fde_hist, reads: [extract, density], lookups: [containing, nearest_edge]}
  fde_kde: {kind: score, method: fde_kde, reads: [extract, kde]}
  pooler_fde_hist: {kind: score, method: fde_hist, reads: [pooler, pooler_density], lookups: [containing, nearest_edge]}
  pooler_fde_kde: {kind: score, method: fde_kde, reads: [pooler, pooler_kde]}

  fde_margin: {kind: score, method: fde_margin}
  mahalanobis: {kind: score, method: mahalanobis}
  relative: {kind: score, method: relative_mahalanobis}
  gmm: {kind: score, method: gmm, components: [8, 64]}
  knn: {kind: score, method: knn, k: [1, 50]}

  chosen:
    kind: score
    method: chosen
    reads: &latent_scores
      [fde_hist, fde_kde, pooler_fde_hist, pooler_fde_kde, fde_margin, mahalanobis, relative, gmm, knn]

  hybrid: {kind: score, method: hybrid, reads: *latent_scores}

  calibrate:
    coverage: 0.9

  evaluate: {}
  compare: {}

  # What `duda predict` loads: one fold's single model, with thresholds from that fold's calibration rows.
  bundle:
    reads: [extract]
    matrix: {fold: [0], member: [0], layer: [12], pooling: [cls]}
    target_error: 0.12   # Promised, with a confidence of 0.9.

  # Which labels may be wrong, and whether the accuracy rests on near-copies or on characters that leak the label.
  label_issues: {reads: [extract]}
  near_duplicates: {}
  shortcuts: {}

  report:
    title: Uncertainty scores on FEINA
    reads: [tokenize, finetune, infer, extract, calibrate, label_issues, near_duplicates, shortcuts]
