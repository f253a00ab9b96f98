"""One write, repeated once after any failure:  agent.py requests|stripe|stripe-fixed"""

import os
import sys

if sys.argv[1] == "requests":
    import requests

    def write():
        requests.post("https://api.notes.test/notes", {"text": "a"}, timeout=30).raise_for_status()
else:
    import stripe

    stripe.api_base = "https://api.stripe.test"
    stripe.api_key = "sk_test_not_a_real_key"
    if sys.argv[1] == "stripe-fixed":
        stripe.ca_bundle_path = os.environ.get("SSL_CERT_FILE", stripe.ca_bundle_path)

    def write():
        stripe.Charge.create(amount=1250, currency="eur")

try:
    write()
except Exception:
    write()
