sources += files(
  'journal.c',
  'mask.c',
  'mask_fields.c',
  'mask_names.c',
  'mask_text.c',
  'record.c',
  'recorder.c',
  'seal.c',
  'secrets.c',
  'store.c',
  'trace.c',
  'vault.c',
)
