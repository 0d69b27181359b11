# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Simpler substitutes for hard words, with no server and no key, on the model-written sample items.
#
# For your own items:     --set items.path=FILE
# For BETO:               --set model.name=dccuchile/bert-base-spanish-wwm-cased
# For a real word list:   --set words.path=es_50k.txt        (docs/lexical.md says where to get it)

stages:
  items:
    path: ../data/lexical.tsv

  model:
    kind: masked_model
    name: FacebookAI/xlm-roberta-base

  embeddings:
    kind: checkpoint
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

  words:
    path: ../data/pairs.csv
    texts: [complex, simple]

  fill:
    reads: [items, model, words]

  # These weights were fitted on EASIER and TSAR's trial items, for XLM-RoBERTa.
  rerank:
    reads: [items, fill, words, embeddings, model]
    name: offline
    source: 0.75
    similarity: 3.8
    frequency: 0.43
    inflection: 1.5
    fit: 0

  tsar: {reads: [items, fill, rerank]}
  report: {kind: lexical_report, reads: [items, rerank, tsar]}
