foreach file : run_command('find', '.', '-name', '*_test.c', check: true).stdout().split()
  name = file.substring(2, -7)
  test(name, executable(name + '_test', name + '_test.c', dependencies: [simulator, cmocka]),
    suite: 'simulator', workdir: meson.project_source_root())
endforeach
