shipped_contracts = custom_target('shipped_contracts',
  input: [
    'library/github.yaml',
    'library/ietf.yaml',
    'library/payments.yaml',
    'library/resend.yaml',
    'library/retrybench.yaml',
    'library/slack.yaml',
    'library/sqs.yaml',
    'library/stripe.yaml',
    'library/twilio.yaml',
  ],
  output: 'shipped_contracts.c',
  command: [embed, 'shipped_contracts', '@OUTPUT@', '@INPUT@'])

contracts = declare_dependency(
  dependencies: [simulator, libyaml],
  link_with: static_library('contracts',
    run_command('find', '.', '-name', '*.c', '!', '-name', 'main.c', check: true).stdout().split(),
    shipped_contracts,
    dependencies: [simulator, libyaml]))
