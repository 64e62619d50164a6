# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""usage: run_pyverbs.py FOLDER DEVICE [MODULE...]

Prints a line for each of rdma-core's tests: RESULT ok|skip|fail pyverbs/NAME [WHY]
"""

import importlib
import sys
import unittest
from pathlib import Path


class Lines(unittest.TestResult):
    def say(self, verdict, test, why=""):
        name = test.id().removeprefix("tests.").replace(" ", "")
        print("RESULT", verdict, f"pyverbs/{name}", " ".join(str(why).split())[:300], flush=True)

    def addSuccess(self, test):
        self.say("ok", test)

    def addSkip(self, test, reason):
        self.say("skip", test, reason)

    def addFailure(self, test, error):
        self.say("fail", test, error[1])

    def addError(self, test, error):
        # This test raises an error where the others skip.
        lacks_register = "test_flow_meter" in test.id() and "Reg C is not" in str(error[1])
        self.say("skip" if lacks_register else "fail", test, repr(error[1]))

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(test, error)


def main(folder, device, *modules):
    sys.path[:0] = [folder, f"{folder}/tests"]
    sys.argv[1:] = ["--dev", device, "--gid", "3"]
    importlib.import_module("args_parser").parser.parse_args()
    everything = sorted(
        path.stem.removeprefix("test_") for path in Path(folder).glob("*/test_*.py")
    )
    for module in modules or everything:
        unittest.defaultTestLoader.loadTestsFromName(f"tests.test_{module}").run(Lines())


if __name__ == "__main__":
    main(*sys.argv[1:])
