foreach name : [
]
  test(name, executable(name + '_test', name + '_test.c', dependencies: [contracts, cmocka]),
    suite: 'contracts')
endforeach
