"""Gives a pool of two processes one long job and one short one."""
import multiprocessing
import time


def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(10000))


if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(burn, [0.8, 0.1], chunksize=1)
