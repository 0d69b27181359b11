# Written by duda for {{ texts }} texts in {{ classes }} classes. Nothing is trained. `duda schema stages` has every setting.
name: {{ name }}
stages:
  corpus: {{ corpus }}
  # Calibration rows set the rule. The others that are not tested {{ "give examples, or " if is_chat else "" }}teach what an answer is worth.
  split: { {{- split | join(", ") -}} }
  {{ stage }}
  learnt: {kind: score, method: learnt}
{% for score in scores %}
  {{ score }}: {kind: score, method: {{ score }}}
{% endfor %}
  evaluate: {}
  compare: {target_error: {{ target_error }}}
  label_issues: {}
  report: {}
