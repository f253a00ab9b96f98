names = [
  'client',
  'head',
  'lines',
  'mcp',
  'opening',
  'outer_proxy',
  'parser',
  'resolve',
  'server',
  'smtp',
  'tls',
  'url',
]

helpers = static_library('peer', 'peer.c', dependencies: [layer['wire'], cmocka])
