foreach name : [
  'process',
  'secrets',
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [proxy, cmocka]),
    suite: 'proxy')
endforeach
