# Two nodes, each of 16 cores with 2 threads and 256 GiB; not calibrated.
# Every value is the key's default: a round assumption for a two-socket x86 server of about 2020.
format: 1
