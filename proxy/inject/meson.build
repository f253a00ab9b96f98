sources += files(
  'fault.c',
  'injector.c',
)
