wire_deps = [support, http_parser, dependency('threads')]
wire = declare_dependency(
  dependencies: wire_deps,
  link_with: static_library('wire',
    run_command('find', '.', '-name', '*.c', '!', '-name', 'main.c', check: true).stdout().split(),
    dependencies: wire_deps))
