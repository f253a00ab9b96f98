sources = []
subdir('store')
subdir('inject')
subdir('relay')
subdir('run')
subdir('serve')
subdir('import')
subdir('draft')
subdir('probe')
subdir('report')
subdir('bench')
subdir('cli')

proxy = declare_dependency(
  dependencies: [fixtures, lmdb],
  link_with: static_library('proxy', sources, dependencies: [fixtures, lmdb]))
