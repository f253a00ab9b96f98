# scripts/fuzz builds the targets with libFuzzer. In any other build they replay their inputs.
fuzzing = get_option('c_args').contains('-fsanitize=fuzzer-no-link')
shared = static_library('fuzz', 'fuzz.c', 'results.c', 'traffic.c', fuzzing ? [] : 'replay.c',
  dependencies: layer['cli'])

foreach name : ['calls', 'contract', 'files', 'import', 'mask', 'model', 'store', 'wire']
  target = executable(name, name + '.c', dependencies: layer['cli'], link_with: shared,
    link_args: fuzzing ? '-fsanitize=fuzzer' : [], implicit_include_directories: false)
  if not fuzzing
    test('replay_' + name, target, args: 'inputs' / name, suite: 'fuzz',
      workdir: meson.current_source_dir(), timeout: 120)
  endif
endforeach
