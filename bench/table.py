"""Prints the speed of one model as stored, in Q8_0 and in Q4_0, by `tokenloom bench`."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

TOKENLOOM = Path(__file__).resolve().parent.parent / "build" / "tokenloom"
WEIGHTS = {"as stored": [], "q8_0": ["--weights", "q8_0"], "q4_0": ["--weights", "q4_0"]}
ROW = "{:<10} {:>13} {:>13} {:>12}  {}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="passed to `tokenloom bench`")
    arguments = parser.parse_args()
    rows = [ROW.format("weights", "prompt tok/s", "decode tok/s", "decode GB/s", "kernels")]
    for name, flags in WEIGHTS.items():
        command = [str(TOKENLOOM), "bench", arguments.model, "--json", *flags, *arguments.flags]
        finished = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if finished.returncode != 0:
            return 1
        result = json.loads(finished.stdout)
        speeds = (f"{result[key] or 0:.1f}" for key in ("prompt_tps", "decode_tps", "decode_gbps"))
        rows.append(ROW.format(name, *speeds, result["isa"]))
    print(arguments.model, *rows, sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
