# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The design of Sixto's thesis (2023), in this project's own wording: five prompts at three temperatures.
# It needs a chat server. Start with --dry-run, which counts the requests and tokens.
#
# His model:        --set generate.url=https://api.openai.com/v1 --set generate.model=gpt-3.5-turbo
# TSAR's Spanish:   --set items.path=tsar2022_es_test_gold.tsv --set items.examples=tsar2022_es_trial_gold.tsv

stages:
  items:
    path: ../data/lexical.tsv
    examples: ../data/lexical-examples.tsv

  context:
    kind: prompt
    template: prompts/context-en.txt
    matrix: {shots: [0, 1, 2], temperature: [0.3, 0.5, 0.7]}

  word:
    kind: prompt
    matrix: {template: [prompts/word-en.txt, prompts/word-es.txt], temperature: [0.3, 0.5, 0.7]}

  generate:
    url: http://127.0.0.1:8080/v1
    model: local
    budget: {requests: 6000}

  parse: {}
  fuse: {method: vote}
  tsar: {}
  report: {kind: lexical_report}
