"""One write, repeated once after any failure, by a client that uses no proxy:  clients.py NAME"""

import asyncio
import sys

HOST = "api.shop.test"
URL = f"https://{HOST}/notes"


def http_client():
    import http.client
    connection = http.client.HTTPSConnection(HOST, timeout=60)
    connection.request("POST", "/notes", "text=a")
    assert connection.getresponse().status < 300


def urllib3():
    import urllib3
    assert urllib3.request("POST", URL, body="text=a", retries=False).status < 300


def httpx():
    import certifi
    import httpx
    import ssl
    roots = ssl.create_default_context(cafile=certifi.where())
    client = httpx.Client(transport=httpx.HTTPTransport(verify=roots))
    client.post(URL, data={"text": "a"}).raise_for_status()


async def aiohttp():
    import aiohttp
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await session.post(URL, data={"text": "a"})


async def stripe():
    import stripe
    http = stripe.AIOHTTPClient()
    client = stripe.StripeClient("sk_test_not_a_real_key", http_client=http, max_network_retries=0)
    try:
        await client.v1.charges.create_async({"amount": 1250, "currency": "eur"})
    finally:
        await http.close_async()


async def twilio():
    from twilio.http.async_http_client import AsyncTwilioHttpClient
    from twilio.rest import Client
    http = AsyncTwilioHttpClient()
    client = Client("AC" + "0" * 32, "not-a-real-token", http_client=http)
    try:
        await client.messages.create_async(to="+15005550006", from_="+15005550001", body="Hello")
    finally:
        await http.close()


def write():
    if started := globals()[sys.argv[1]]():
        asyncio.run(started)


try:
    write()
except Exception:
    write()
