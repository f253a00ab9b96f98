stripe_create_payment_intent:
  - {id: pi_seeded, amount: 1250, currency: eur, status: succeeded}
