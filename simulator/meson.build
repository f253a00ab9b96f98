simulator = declare_dependency(
  dependencies: [support, libm],
  link_with: static_library('simulator',
    'history.c',
    'words.c',
    dependencies: [support, libm]))
