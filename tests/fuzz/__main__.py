"""Change valid inputs at random, and use them. Anything but a result or an InputError is a fault, as is a slow answer.

From the project's root: python -m tests.fuzz CPU_SECONDS [TARGET ...]
A fault is printed with its seed. Give that as --case to leave its files in a folder, and to see what they raise.
"""

import argparse
import faulthandler
import logging
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from fewvox.errors import InputError
from tests.fuzz import format_parsers, model_files, server_messages, text_parsers

TARGETS = text_parsers.TARGETS | format_parsers.TARGETS | model_files.TARGETS | server_messages.TARGETS
"""Each is called with a random generator and an empty folder."""
SLOW_SECONDS, HUNG_SECONDS = 2, 60


class HungError(BaseException):
    """No handler in the product may take it for damage to a file."""


def hung(*_):
    raise HungError


def attempt(name, seed, folder):
    """Whether the input was accepted, and the CPU seconds that it took."""
    shutil.rmtree(folder)
    folder.mkdir()
    started, accepted = time.process_time(), True
    signal.setitimer(signal.ITIMER_PROF, HUNG_SECONDS)
    try:
        TARGETS[name](random.Random(seed), folder)
    except InputError:
        accepted = False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return accepted, time.process_time() - started


def fuzz(name, seconds, folder):
    """Returns the number of faults. Of those that are raised on one line, only the first is printed."""
    counts, places, started = Counter(), set(), time.process_time()
    while time.process_time() < started + seconds:
        seed = random.getrandbits(48)
        counts["cases"] += 1
        try:
            accepted, spent = attempt(name, seed, folder)
            counts["accepted"] += accepted
            # The first try may have compiled a kernel.
            assert spent < SLOW_SECONDS or attempt(name, seed, folder)[1] < SLOW_SECONDS, "too slow"
        except (Exception, HungError) as error:
            counts["faults"] += 1
            if (place := tuple(traceback.extract_tb(error.__traceback__)[-1])[:2]) not in places:
                places.add(place)
                shown = "".join(line[:2000] for line in traceback.format_exception(error, limit=-4))
                print(f"FAULT {name} --case {seed}\n{shown.encode(errors='replace').decode()}", flush=True)
    tally = ", ".join(f"{counts[key]} {key}" for key in ("cases", "accepted", "faults"))
    print(f"{name}: {time.process_time() - started:.0f} CPU seconds, {tally}", flush=True)
    return counts["faults"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seconds", type=float, help="of CPU time, for each target")
    parser.add_argument("targets", nargs="*", help=f"by default all: {', '.join(TARGETS)}")
    parser.add_argument("--case", type=int, help="run only the case with this seed")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target called {min(unknown)}")
    faulthandler.enable()
    signal.signal(signal.SIGPROF, hung)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore", RuntimeWarning)
    folder = Path(tempfile.mkdtemp(prefix="fewvox-fuzz-"))
    if options.case is not None:
        print(f"The files are in {folder}")
        return TARGETS[options.targets[0]](random.Random(options.case), folder)
    faults = sum(fuzz(name, options.seconds, folder) for name in options.targets or TARGETS)
    shutil.rmtree(folder)
    sys.exit(bool(faults))


main()
