simulator = declare_dependency(
  dependencies: [support, libm],
  link_with: static_library('simulator',
    'history.c',
    'policy.c',
    'words.c',
    dependencies: [support, libm]))
