# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The protocol of Abreu-Cárdenas's thesis (2024): BETO, all layers, ten folds, ten members, and 100
# dropout passes at each of five rates. That is 100 fine-tunings, so it wants a GPU and about 45 GB of disk.
#
# Its corpus is FEINA (Pérez-Rojas et al., 2023), which duda does not ship. Until you give your own
# copy, this file reads the sample rewrites:
#
#   duda run pipelines/thesis.yaml --set corpus.path=feina.xlsx \
#     --set corpus.complex=Segment --set corpus.simple=Proposal

stages:
  corpus:
    path: ../data/pairs.csv

  model:
    kind: checkpoint
    name: dccuchile/bert-base-spanish-wwm-cased

  split:
    folds: 10
    stable: false    # Each fold gets an even share of each class, as in the thesis.
    calibration: 0   # The thesis sets none aside, so this study has no decision rule.

  tokenize: {windows: 1}   # A longer text loses its end.

  finetune:
    matrix: {member: 10}
    resample: split
    epochs: 6
    batch_size: 8
    learning_rate: 3.42e-5
    weight_decay: 0.4
    patience: 2

  # A baseline for the report: a linear classifier on the untrained model's embeddings.
  embed: {}
  probe: {}

  export: {}
  infer: {}

  dropout:
    matrix: {member: [0], rate: [0.1, 0.2, 0.3, 0.4, 0.5]}
    passes: 100

  extract:
    matrix: {member: [0]}

  density: {estimator: histogram, bins: 20}
  kde: {kind: density, estimator: kde}

  # Scored with 10, 20 … 100 passes.
  mcd:
    kind: score
    method: mcd
    reductions: [entropy, variance, histogram_entropy]

  # Scored with 4 … 10 members.
  deb:
    kind: score
    method: deb
    reductions: [entropy, variance, histogram_entropy]

  fde_hist:
    kind: score
    method: fde_hist
    reads: [density]
    lookups: [containing, nearest_edge]

  fde_kde: {kind: score, method: fde_kde, reads: [kde]}
  softmax: {kind: score, method: softmax}

  evaluate: {}

  # As in the thesis. `other_folds` is the fairer choice, and changing it reruns only the last two stages.
  compare:
    selection: same_folds

  # What `duda predict` loads: one fold's single model, with thresholds from that fold's calibration rows.
  # The protocol sets none aside, so add --set split.calibration=0.05 to have it decide anything.
  bundle:
    matrix: {fold: [0], member: [0]}
    target_error: 0.12

  # Which labels may be wrong, and whether the accuracy rests on near-copies or on characters that leak the label.
  label_issues: {}
  near_duplicates: {}
  shortcuts: {}
  report: {}
