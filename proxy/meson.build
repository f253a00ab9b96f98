generated = []
foreach area : ['report', 'bench', 'relay']
  if import('fs').exists(area / 'meson.build')
    subdir(area)
  endif
endforeach

proxy = declare_dependency(
  dependencies: [fixtures, lmdb],
  link_with: static_library('proxy',
    run_command('find', '.', '-name', '*.c', '!', '-name', 'main.c', check: true).stdout().split(),
    generated,
    dependencies: [fixtures, lmdb]))
