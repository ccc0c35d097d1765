"""A WSGI application. GET /N waits 3 ms as if for a database, and then adds up N orders."""

import time
from collections import Counter


def application(environment, start_response):
    time.sleep(0.003)
    orders = [{"customer": f"customer-{i % 977}", "cents": i} for i in range(int(environment["PATH_INFO"][1:]))]
    totals = Counter()
    for order in orders:
        totals[order["customer"]] += order["cents"]
    start_response("200 OK", [])
    return [b"%d\n" % len(totals)]
