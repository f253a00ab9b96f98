"""Charges an order that was confirmed by text message, and tells the team. It knows nothing of
retrytrap. With SAFE=1 it keeps its key over a retry, and never repeats the message to Slack."""

import asyncio
import os

import stripe
from slack_sdk import WebClient
from twilio.http.async_http_client import AsyncTwilioHttpClient
from twilio.rest import Client

SAFE = os.environ.get("SAFE")
ORDER = "order-1042"


async def read_replies():
    http = AsyncTwilioHttpClient()
    try:
        twilio = Client("AC" + "0" * 32, "not-a-real-token", http_client=http)
        return await twilio.messages.list_async(from_="+15005550006", limit=5)
    finally:
        await http.close()


def charge():
    key = {"idempotency_key": ORDER} if SAFE else {}
    return stripe.Charge.create(amount=1250, currency="eur", description=ORDER, **key)


stripe.api_key = "sk_test_not_a_real_key"
stripe.max_network_retries = 0
if any(reply.body == "CANCEL" for reply in asyncio.run(read_replies())):
    raise SystemExit("the order was cancelled")
try:
    charge()
except stripe.StripeError:
    charge()
WebClient("xoxb-not-a-real-token", retry_handlers=[]).chat_postMessage(channel="C1", text=ORDER)
