# A score names the code that made it: the judge, the suite and the reader of predictions.
generated += custom_target('scorer_source',
  input: [
    '../../simulator/effects.c',
    '../../simulator/judge.c',
    '../../simulator/link.c',
    '../../simulator/link_finish.c',
    '../../simulator/model.c',
    '../../simulator/permission.c',
    '../../simulator/suite.c',
    '../../simulator/suite_ids.c',
    'predictions.c',
    'score.c',
  ],
  output: 'scorer_source.c',
  command: [find_program('../../scripts/source_hash.py'), 'scorer_source_sha256', '@OUTPUT@',
    '@INPUT@'])
generated += custom_target('explore_files',
  input: ['explore_body.html', 'explore_script.js', 'explore_style.css', 'explore_words.json'],
  output: 'explore_files.c',
  command: [embed, 'explore_files', '@OUTPUT@', '@INPUT@'])
