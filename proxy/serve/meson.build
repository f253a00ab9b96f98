sources += files(
  'control.c',
  'order.c',
  'stage.c',
)
