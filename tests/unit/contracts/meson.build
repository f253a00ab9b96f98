foreach name : [
  'call',
  'load',
  'load_errors',
  'lookup',
  'payload',
  'schema',
  'value',
  'yaml_tree',
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [contracts, cmocka]),
    suite: 'contracts', workdir: meson.project_source_root())
endforeach
