"""Runs programs within a memory cap and a second of processor time, for the tests of docs/limits.md."""

import resource

from programs import avocet


def cap(megabytes=200, seconds=1):
    def apply():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return apply


def refusal(*words, status=1, cwd=None, **limits):
    """What the program says. One that passes either cap dies of a signal, which fails the test."""
    return avocet(
        *words, status=status, cwd=cwd, env={"AVOCET_THREADS": "2"}, preexec_fn=cap(**limits)
    ).stderr


def sparse(path, size, start=b""):
    with open(path, "wb") as file:
        file.write(start)
        file.truncate(size)
    return path
