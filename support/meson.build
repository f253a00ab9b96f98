support_deps = [openssl, jansson, zlib, libevent]
support = declare_dependency(
  include_directories: root,
  dependencies: support_deps,
  link_with: static_library('support',
    run_command('find', '.', '-name', '*.c', '!', '-name', 'main.c', check: true).stdout().split(),
    include_directories: root,
    dependencies: support_deps))
