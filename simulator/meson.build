sources = files(
  'aram.c',
  'baselines.c',
  'effects.c',
  'history.c',
  'judge.c',
  'link.c',
  'link_finish.c',
  'link_rivals.c',
  'model.c',
  'permission.c',
  'policy.c',
  'statistics.c',
  'study.c',
  'suite.c',
  'suite_ids.c',
  'twister.c',
  'words.c',
)

simulator = declare_dependency(
  dependencies: [support, libm],
  link_with: static_library('simulator',
    sources,
    dependencies: [support, libm]))
