# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Fits the weights by which lexical.yaml ranks substitutes, and writes them to the run's ranker.yaml.
# Keep the stages before `fit_ranker` the same in both pipelines.
#
# As shipped:          --set items.path=SGSS.csv --set items.also=tsar2022_es_trial_gold.tsv
# For your own gold:   --set items.path=FILE --set items.sample=null
# For BETO:            --set model.name=dccuchile/bert-base-spanish-wwm-cased

stages:
  items:
    path: SGSS.csv
    sample: 1200

  model:
    kind: masked_model
    name: FacebookAI/xlm-roberta-base

  embeddings:
    kind: checkpoint
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

  words: {}
  thesaurus:
    plain: ../data/plain-words.txt

  fill:
    reads: [items, model, words, thesaurus]
    views: [or]
    rarest: 2.8

  fit_ranker: {reads: [items, fill, words, thesaurus, embeddings, model]}
