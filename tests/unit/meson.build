# A folder's meson.build sets `names`, the NAME of each NAME_test.c, and any `helpers` to link.
foreach folder : ['support', 'judge', 'contracts', 'wire', 'store', 'review', 'report', 'fixtures',
    'proxy', 'simulator']
  helpers = []
  subdir(folder)
  foreach name : names
    program = executable(folder + '_' + name + '_test', folder / name + '_test.c',
      link_with: helpers, dependencies: [layer[folder], cmocka])
    test(name, program, suite: folder, workdir: meson.project_source_root(), timeout: 120)
  endforeach
endforeach
