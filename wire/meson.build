wire_deps = [support, http_parser]
wire = declare_dependency(
  dependencies: wire_deps,
  link_with: static_library('wire',
    'client.c',
    'connection.c',
    'dial.c',
    'exchange.c',
    'head.c',
    'parser.c',
    'server.c',
    'stream.c',
    'tls.c',
    'url.c',
    'wait.c',
    dependencies: wire_deps))
