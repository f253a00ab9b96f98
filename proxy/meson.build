proxy = declare_dependency(
  dependencies: [fixtures, lmdb],
  link_with: static_library('proxy',
    'run/guardian.c',
    'run/launch.c',
    'run/platform.c',
    'run/process.c',
    'store/mask.c',
    'store/mask_fields.c',
    'store/mask_names.c',
    'store/mask_text.c',
    'store/secrets.c',
    'store/vault.c',
    dependencies: [fixtures, lmdb]))
