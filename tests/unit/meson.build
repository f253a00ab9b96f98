foreach layer : ['support', 'simulator', 'contracts', 'wire', 'fixtures', 'proxy']
  subdir(layer)
endforeach
