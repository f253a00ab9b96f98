sources = files(
  'buffer.c',
  'clock.c',
  'digest.c',
  'embedded.c',
  'error.c',
  'file.c',
  'json.c',
  'map.c',
  'memory.c',
  'message.c',
  'text.c',
)

support_deps = [openssl, jansson, zlib, libevent]
support = declare_dependency(
  include_directories: root,
  dependencies: support_deps,
  link_with: static_library('support',
    sources,
    include_directories: root,
    dependencies: support_deps))
