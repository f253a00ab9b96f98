foreach name : [
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [wire, cmocka]),
    suite: 'wire')
endforeach
