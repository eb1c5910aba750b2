"""Computes in the interpreter and its C modules, in a pool started by the method given."""
import json
import multiprocessing
import re
import sys
import time
import zlib


def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        text = json.dumps([{"n": n, "square": n * n} for n in range(500)])
        zlib.compress(re.sub(r"\d+", lambda m: m[0][::-1], text).encode())


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(work, [0.25, 0.25], chunksize=1)
        pool.close()
        pool.join()
