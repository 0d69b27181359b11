# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# The six-prompt ensemble of UniHD (Aumiller and Gertz, 2022), in this project's own wording.
# It needs a chat server: set generate.url and generate.model. Start with --dry-run, which counts the
# requests and tokens.

stages:
  items:
    path: ../data/lexical.tsv
    examples: ../data/lexical-examples.tsv

  context:
    kind: prompt
    template: prompts/context-en.txt
    matrix: {temperature: [0.3, 0.8]}

  context_examples:
    kind: prompt
    template: prompts/context-en.txt
    temperature: 0.5
    matrix: {shots: [1, 2]}

  word: {kind: prompt, template: prompts/word-en.txt, temperature: 0.7}
  word_example: {kind: prompt, template: prompts/word-en.txt, temperature: 0.6, shots: 1}

  generate:
    url: http://127.0.0.1:8080/v1
    model: local
    budget: {requests: 2500}

  parse: {}
  fuse: {method: unihd}
  tsar: {}
  report: {kind: lexical_report}
