sources += files(
  'flight.c',
  'fronts.c',
  'gateway.c',
  'http.c',
  'mcp_http.c',
  'mcp_legs.c',
  'mcp_session.c',
  'network.c',
  'relay.c',
  'route.c',
  'steering.c',
  'trust.c',
)

sources += custom_target('node_preload',
  input: 'steer.cjs',
  output: 'node_preload.c',
  command: [embed, 'node_preload', '@OUTPUT@', '@INPUT@'])
