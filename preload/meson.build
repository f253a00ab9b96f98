# The library that is preloaded into agents. It uses libc alone, and is never sanitised or
# fortified: it defines the functions that those would replace.
preload_library = shared_module('preload',
  files('clock_notes.c', 'clock_page.c', 'clock_read.c', 'clock_wait.c', 'exec.c', 'library.c',
    'names.c', 'roots.c'),
  name_prefix: '',
  include_directories: root,
  c_args: ['-D_GNU_SOURCE', '-U_FORTIFY_SOURCE', '-fno-sanitize=all', '-ftls-model=initial-exec'],
  # Before glibc 2.34, dlsym is in a library of its own. zig adds that by itself, and musl has none.
  link_args: ['-Wl,--no-as-needed',
    cc.get_supported_link_arguments('-l:libdl.so.2'), '-Wl,--as-needed'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'])
