peer = static_library('peer', 'wire/peer.c', dependencies: [wire, cmocka])

# Each row: a layer, what its tests link with, and the NAME of each of its NAME_test.c.
layers = [
  ['support', support,
    ['json', 'map', 'message', 'text']],
  ['simulator', simulator,
    ['aram', 'baselines', 'effects', 'judge', 'link', 'model', 'permission', 'statistics',
     'suite']],
  ['contracts', contracts,
    ['call', 'classify', 'load_errors', 'load', 'lookup', 'payload', 'schema', 'value',
     'yaml_tree']],
  ['wire', [wire, declare_dependency(link_with: peer)],
    ['client', 'detour', 'head', 'lines', 'mcp', 'parser', 'resolve', 'server', 'tls', 'url']],
  ['fixtures', fixtures,
    ['agent', 'mock', 'seed']],
  ['proxy', proxy,
    ['cases', 'injector', 'process', 'record', 'secrets', 'store', 'yaml_text']],
]
foreach layer : layers
  foreach name : layer[2]
    test(name,
      executable(name + '_test', layer[0] / name + '_test.c', dependencies: [layer[1], cmocka]),
      suite: layer[0], workdir: meson.project_source_root(), timeout: 120)
  endforeach
endforeach
