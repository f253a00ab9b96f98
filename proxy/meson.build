sources = files(
  'agent_clock.c',
  'arrivals.c',
  'client_env.c',
  'destinations.c',
  'family.c',
  'gateway.c',
  'gateway_captured.c',
  'gateway_other.c',
  'http.c',
  'injector.c',
  'kept_replies.c',
  'launch.c',
  'listeners.c',
  'live_call.c',
  'live_items.c',
  'mcp_client_request.c',
  'mcp_http.c',
  'mcp_session.c',
  'mcp_stdio.c',
  'mcp_upstream_request.c',
  'model_addresses.c',
  'model_calls.c',
  'network.c',
  'platform.c',
  'preload.c',
  'process.c',
  'recording.c',
  'relay.c',
  'relay_clock.c',
  'relay_model.c',
  'relay_notes.c',
  'route.c',
  'route_urls.c',
  'shim.c',
  'side_calls.c',
  'smtp.c',
  'smtp_call.c',
  'smtp_session.c',
  'stdio_server.c',
  'trust.c',
  'watchdog.c',
)

if preloads
  sources += files('clock_connections.c', 'clock_members.c', 'clock_skipper.c', 'clock_threads.c')
  sources += files('capture.c', 'capture_call.c', 'capture_files.c', 'capture_filter.c')
else
  sources += files('capture_none.c', 'clock_skipper_none.c')
endif

sources += custom_target('preload_library',
  output: 'preload_library.c',
  command: [embed, 'preload_library', '@OUTPUT@', preload_library])
sources += custom_target('node_preload',
  input: 'steer.cjs',
  output: 'node_preload.c',
  command: [embed, 'node_preload', '@OUTPUT@', '@INPUT@'])
