sources += files(
  'check_lookups.c',
  'check_writes.c',
  'mcp_client.c',
  'peer.c',
  'probe.c',
  'sample.c',
  'subject.c',
)
