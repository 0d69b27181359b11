# Written by duda for {{ texts }} {{ "pairs of texts" if has_pairs else "texts" }} {{ "in" if is_exclusive else "with" }} {{ classes }} {{ "classes" if is_exclusive else "labels" }}, of {{ rarest }} to {{ commonest }} texts each. `duda schema stages` has every setting.
{% if name %}
name: {{ name }}
{% endif %}
stages:
  corpus: {{ corpus }}
  model: {kind: checkpoint, name: {{ model }}{{ ', prompt: "query: "' if wants_query else "" }}}
  split: { {{- split | join(", ") -}} }{{ "   # Every label trains, so cross-validation chooses." if is_few else "" }}
  tokenize: {max_tokens: {{ max_tokens }}, windows: {{ windows }}}
{% if top_layers %}
  freeze: {top_layers: {{ top_layers }}}   # Without this line every layer trains, which takes longer.
{% endif %}
  embed: {}
{% set hint = "   # `class_weights: balanced` finds more of the rare classes, at a cost in accuracy." if is_skewed else "" %}
  probe: {}{{ "" if races else hint }}
{% if races %}
  race: { {{- "candidates: [finetune]" if has_pairs and student else "" -}} }{{ hint }}
  shortcuts: {}
{% endif %}
  infer: {}
  extract: {}
  softmax: {kind: score, method: softmax}
  relative: {kind: score, method: relative_mahalanobis}
  knn: {kind: score, method: knn}
  hybrid: {kind: score, method: hybrid, reads: [relative, knn]}
  calibrate: {}
  evaluate: {}
{% if is_first_look %}
  compare: {target_error: {{ target_error }}}
{% else %}
  compare: {}
{% if refits %}
  refit: {}   # The model to take away also learns from the test rows.
{% endif %}
{% if student %}
  distill: {matrix: {fold: [0]}{{ ", unlabelled: {own: " ~ unlabelled ~ "}" if unlabelled else "" }}}
{% endif %}
{% if second_step %}
  {{ second_step }}
{% endif %}
  bundle: {target_error: {{ target_error }}, {% for key in costs or [] %}{{ key }}: {{ costs[key] }}, {% endfor %}matrix: {fold: [0]}, candidates: [{method: relative_mahalanobis}, {method: knn, k: 10}]}
{% endif %}
  label_issues: {}
  near_duplicates: {}
  report: {}
