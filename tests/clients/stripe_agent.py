"""One charge through stripe-python, with the SDK's own retries."""

import os

import stripe

stripe.api_base = os.environ["RETRYTRAP_URL"]
stripe.api_key = "sk_test_not_a_real_key"
stripe.max_network_retries = 2
stripe.default_http_client = stripe.http_client.RequestsClient(timeout=1)
stripe.Charge.create(amount=1250, currency="eur")
