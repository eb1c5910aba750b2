"""Leaving the block ends the workers with SIGTERM, a moment after their last task."""
import multiprocessing
import time


def work(_):
    end = time.process_time() + 0.15
    while time.process_time() < end:
        sum(range(1000))


with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, range(4))
