simulator = declare_dependency(
  dependencies: [support, libm],
  link_with: static_library('simulator',
    run_command('find', '.', '-name', '*.c', '!', '-name', 'main.c', check: true).stdout().split(),
    dependencies: [support, libm]))
