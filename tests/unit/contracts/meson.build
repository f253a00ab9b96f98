names = [
  'call',
  'classify',
  'conversation',
  'load',
  'load_errors',
  'lookup',
  'mail',
  'payload',
  'schema',
  'value',
  'yaml_text',
  'yaml_tree',
]
