# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Fits the model by which `duda simplify` finds hard words, and writes it to the run's hard-words.yaml.
#
# Bring the Spanish files of the CWI 2018 shared task, or your own in their layout:
#   --set fit_hardness.train=FILE --set fit_hardness.test=FILE

stages:
  words: {}

  fit_hardness:
    reads: [words]
    train: Spanish_Train.tsv
