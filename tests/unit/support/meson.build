foreach name : [
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [support, cmocka]),
    suite: 'support')
endforeach
