shipped_contracts = custom_target('shipped_contracts',
  input: [
    'library/payments.yaml',
    'library/retrybench.yaml',
  ],
  output: 'shipped_contracts.c',
  command: [embed, 'shipped_contracts', '@OUTPUT@', '@INPUT@'])

contracts = declare_dependency(
  dependencies: [simulator, libyaml],
  link_with: static_library('contracts',
    'contract.c',
    'fields.c',
    'load.c',
    'pool.c',
    'read_place.c',
    'read_tool.c',
    'reader.c',
    'yaml_tree.c',
    shipped_contracts,
    dependencies: [simulator, libyaml]))
