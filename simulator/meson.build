simulator = declare_dependency(
  dependencies: [support, libm],
  link_with: static_library('simulator',
    'effects.c',
    'history.c',
    'judge.c',
    'link.c',
    'link_finish.c',
    'model.c',
    'permission.c',
    'policy.c',
    'statistics.c',
    'words.c',
    dependencies: [support, libm]))
