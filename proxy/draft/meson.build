sources += files(
  'draft.c',
  'from_mcp.c',
  'from_openapi.c',
  'from_run.c',
  'schema.c',
  'sketch.c',
  'yaml_text.c',
)
