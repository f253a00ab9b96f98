generated += custom_target('node_preload',
  input: 'steer.cjs',
  output: 'node_preload.c',
  command: [embed, 'node_preload', '@OUTPUT@', '@INPUT@'])
