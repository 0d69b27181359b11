# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Written by `duda init` for {{ texts }} texts in {{ classes }} classes, of {{ rarest }} to {{ commonest }} texts each.
# The settings are rules of thumb for that size. `duda schema stages` describes every one.

stages:
  corpus: {{ corpus }}

  model:
    kind: checkpoint
    name: {{ model }}

  split:
    reads: [corpus]
{% if not has_test_file %}
    folds: 5
{% if is_large %}
    matrix: {fold: [0]}   # One fold has enough test texts. Remove this line to test on every text.
{% endif %}
{% endif %}
{% if not is_stable %}
    stable: false   # Even shares of each class matter more here than folds that outlast new rows.
{% endif %}
    validation: 0.1
    calibration: 0.1

  tokenize:
    reads: [corpus, model]
    max_tokens: {{ max_tokens }}

{% set frozen = ", freeze" if freezes else "" %}
{% if freezes %}
  # Only the top layers are trained, which suits a CPU. On a GPU, try them all, at a rate of about 5e-5.
  freeze:
    reads: [model, tokenize]
    top_layers: 2

{% endif %}
  finetune:
    reads: [model, tokenize, split{{ frozen }}]
{% if sweeps %}
    matrix: {learning_rate: [{{ rates | join(", ") }}]}   # The validation rows choose.
{% else %}
    learning_rate: {{ rates[-1] }}
{% endif %}
    epochs: {{ epochs }}
    patience: 3
    batch_size: {{ batch_size }}
    warmup: 0.1
    weight_decay: 0.01
{% if is_skewed %}
    class_weights: balanced
{% endif %}

  export: {reads: [model, finetune]}
  infer: {reads: [export, tokenize, split{{ frozen }}]}
  extract: {reads: [export, tokenize, split{{ frozen }}]}

  # The scores that take one pass. The quickstart shows how to add dropout and an ensemble.
  softmax: {kind: score, method: softmax, reads: [infer]}
  mahalanobis: {kind: score, method: mahalanobis, reads: [infer, extract, split]}
  relative: {kind: score, method: relative_mahalanobis, reads: [infer, extract, split]}
  knn: {kind: score, method: knn, reads: [infer, extract, split]}
  hybrid: {kind: score, method: hybrid, reads: [infer, mahalanobis, relative, knn]}

  calibrate: {reads: [infer, split]}
  evaluate: {reads: [corpus, infer, softmax, mahalanobis, relative, knn, hybrid]}
  compare: {reads: [evaluate]}

{% if not has_test_file %}
  # The model to take away also learns from the test rows.
  refit: {reads: [model, tokenize, split{{ frozen }}, finetune, infer]}

{% endif %}
  bundle:
    reads: [corpus, model, tokenize, split, export, infer, extract{{ "" if has_test_file else ", refit" }}]
    matrix: {fold: [0]}
    target_error: 0.05   # Promised, with a confidence of 0.9. The report says how many texts that decides.
    candidates: [{method: mahalanobis}, {method: relative_mahalanobis}, {method: knn, k: 10}]

  # Which labels may be wrong, and whether the accuracy rests on near-copies or on characters that leak the label.
  label_issues: {reads: [corpus, infer, extract]}
  near_duplicates: {reads: [corpus, split, infer]}
  shortcuts: {reads: [corpus, model, tokenize, split, export]}

  report:
    reads: [corpus, tokenize, finetune, infer, extract, calibrate, evaluate, compare, label_issues, near_duplicates, shortcuts]
