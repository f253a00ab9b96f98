foreach name : [
  'policy',
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [simulator, cmocka]),
    suite: 'simulator')
endforeach
