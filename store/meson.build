sources = files(
  'file_checksum.c',
  'format1.c',
  'journal.c',
  'known_secrets.c',
  'mask.c',
  'mask_fields.c',
  'mask_names.c',
  'mask_text.c',
  'mask_webhooks.c',
  'record.c',
  'recorder.c',
  'scan.c',
  'secrets.c',
  'store.c',
)

libraries = [lmdb]
