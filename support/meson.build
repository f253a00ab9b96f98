sources = files(
  'buffer.c',
  'clock.c',
  'digest.c',
  'embedded.c',
  'error.c',
  'facts.c',
  'file.c',
  'json.c',
  'json_digest.c',
  'json_stream.c',
  'json_text.c',
  'map.c',
  'memory.c',
  'message.c',
  'node.c',
  'scratch.c',
  'statistics.c',
  'text.c',
)

libraries = [openssl, jansson, zlib, libevent, libm]
