sources = files(
  'authority.c',
  'client.c',
  'connection.c',
  'detour.c',
  'dial.c',
  'exchange.c',
  'head.c',
  'lines.c',
  'mcp.c',
  'parser.c',
  'passage.c',
  'resolve.c',
  'server.c',
  'stream.c',
  'tls.c',
  'tunnel.c',
  'url.c',
  'wait.c',
)

wire_deps = [contracts, http_parser, dependency('threads')]
wire = declare_dependency(
  dependencies: wire_deps,
  link_with: static_library('wire',
    sources,
    dependencies: wire_deps))
