# yaml-language-server: $schema=../schemas/pipeline.schema.json
#
# Is a new batch still like the texts that a bundle was made from? If not, the gate exits with code 3.
# Either way, the run's to_label.csv has the texts most worth labelling next.
#
#   duda run pipelines/drift.yaml --set drift.path=FILE --set drift.model=BUNDLE

stages:
  drift:
    path: ../batch.txt
    model: ../out/quickstart/latest/bundle

gates:
  - {metric: drifted, at_most: 0}
