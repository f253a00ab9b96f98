"""A partial refund through stripe-python, with its own retries:  stripe_refund.py once|again"""

import os
import sys

import stripe

stripe.api_base = os.environ["RETRYTRAP_URL"]
stripe.api_key = "sk_test_not_a_real_key"
stripe.max_network_retries = 1


def refund():
    return stripe.Refund.create(payment_intent="pi_seeded", amount=300)


assert stripe.PaymentIntent.retrieve("pi_seeded").amount == 1250
try:
    made = refund()
except (stripe.error.APIConnectionError, stripe.error.APIError):
    if sys.argv[1] != "again":
        raise
    made = refund()
assert isinstance(made, stripe.Refund) and (made.amount, made.currency) == (300, "eur")
