generated += custom_target('page_files',
  input: ['page.css', 'report.css', 'viewer.js'],
  output: 'page_files.c',
  command: [embed, 'page_files', '@OUTPUT@', '@INPUT@'])
