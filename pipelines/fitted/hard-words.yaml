# From fit-hardness.yaml, on the Spanish training part of CWI 2018 (Yimam et al.) and wordfreq 3.1.1.
format: 1
weights:
  constant: 5.968
  letters: 0.146
  syllables: 0.158
  frequency: -1.039
  rarity: -1.786
  family: -0.786
  verb_ending: -0.57
threshold: 0.43
