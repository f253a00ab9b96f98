"""One POST through requests and urllib3's Retry:  requests_agent.py default|post"""

import os
import sys

import requests
from urllib3.util import Retry

RETRIES = {
    "default": Retry(total=2),
    "post": Retry(total=2, allowed_methods=["POST"], status_forcelist=[500, 502, 503, 504]),
}

session = requests.Session()
session.mount("http://", requests.adapters.HTTPAdapter(max_retries=RETRIES[sys.argv[1]]))
session.post(os.environ["RETRYTRAP_URL"] + "/notes", json={"text": "Water the plants"},
             timeout=1).raise_for_status()
