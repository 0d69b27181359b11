# From fit-ranker.yaml, on 1,200 items of EASIER (Alarcón, Moreno and Martínez) and TSAR-2022's 12 trial items.
format: 1
model: 12 layers, 768 wide, 250002 pieces
items: a210fc17781499c5
weights:
  source: 0.3
  source_rank: 0.218
  pieces: 1.405
  opening_alone: -0.061
  opening_in_pair: 0.184
  similarity: 2.585
  plain_similarity: 1.876
  topic: 1.198
  frequency: 0.327
  rarer: -1.147
  inflection: 0.443
  wrong_form: -0.22
  listed: -0.175
  listings: 0.653
  position: 0.612
  sense: 0.572
  overlap: 1.569
  breadth: 0.259
  listed_source: -0.226
  listed_similarity: -2.414
  plain: 1.134
confidence:
  constant: -0.861
  log_share: 0.89
  score: 0.208
