"""shop.py PORT: serves a day of a made-up namespace on the loopback address, until it is interrupted."""

import contextlib
import signal
import sys
import tempfile

from cluster import Cluster, Service, prometheus


def evening(calm, busy):
    return lambda hour: busy if 18 <= hour < 21 else calm


def fill(cluster):
    checkout = evening(Service(15, 9, bunch=2), Service(45, 9, bunch=2))
    for pod in (None, "b", "c"):
        cluster.pod("checkout", 0.7, checkout, pod=pod, end=9.1)
        cluster.pod("checkout", 0.7, checkout, pod=pod, version="77fb", start=9)
    for pod in (None, "b", "c", "d"):
        cluster.pod("search", 4, evening(Service(20, 5), Service(70, 5)), pod=pod,
                    histogram="grpc_server_handling_seconds")
    for pod in ("0", "1"):
        cluster.pod("cart", 1.2, evening(Service(30, 4), Service(100, 4)), pod=pod, kind="StatefulSet")
    cluster.pod("thumbnails", 0.5, Service(12, 50), histogram=None)
    cluster.pod("mailer", 0.5, Service(8, 15), histogram=None)
    cluster.pod("gateway", None, evening(Service(60, 2), Service(200, 2)))
    return cluster.fill()


def main(port):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (contextlib.suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as folder,
          prometheus(fill(Cluster(folder, hours=24)), port=port) as url):
        print(f"Prometheus has a day of sample data. Ctrl-C stops it. In another terminal, try:\n\n"
              f"  build/pinsim fleet --prometheus {url} --namespace shop --since 1d", flush=True)
        signal.pause()


if __name__ == "__main__":
    try:
        main(int(sys.argv[1]))
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"cannot serve on port {sys.argv[1]}: {error}")
