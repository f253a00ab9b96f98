foreach name : [
  'load',
  'load_errors',
  'schema',
  'yaml_tree',
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [contracts, cmocka]),
    suite: 'contracts', workdir: meson.project_source_root())
endforeach
