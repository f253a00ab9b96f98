peer = static_library('peer', 'peer.c', dependencies: [wire, cmocka])
foreach name : [
  'client',
  'head',
  'parser',
  'server',
  'tls',
  'url',
]
  test(name,
    executable(name + '_test', name + '_test.c', link_with: peer, dependencies: [wire, cmocka]),
    suite: 'wire')
endforeach
