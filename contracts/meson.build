contracts = declare_dependency(
  dependencies: [simulator, libyaml],
  link_with: static_library('contracts',
    'contract.c',
    'pool.c',
    dependencies: [simulator, libyaml]))
