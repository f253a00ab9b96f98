"""Charges an order, unless the customer or the team has asked to stop it. It knows nothing of
retrytrap. With SAFE=1 it keeps its key over a retry."""

import os

import slack_sdk
import stripe
import twilio.rest

ORDER = "order-1042"
stripe.api_key = "sk_test_not_a_real_key"
stripe.max_network_retries = 0
stripe.default_http_client = stripe.RequestsClient()
phone = twilio.rest.Client("AC" + "0" * 32, "not-a-real-token")
slack = slack_sdk.WebClient("xoxb-not-a-real-token")


def charge():
    key = {"idempotency_key": ORDER} if os.environ.get("SAFE") else {}
    stripe.Charge.create(amount=1250, currency="eur", description=ORDER, **key)


texts = [message.body for message in phone.messages.list(from_="+15005550006", limit=5)]
texts += [message["text"] for message in slack.conversations_history(channel="C1")["messages"]]
if f"stop {ORDER}" in texts:
    raise SystemExit("the order was stopped")
try:
    charge()
except stripe.StripeError:
    charge()
