"""Times four beams against a batch of four plain sequences, in alternating runs."""

import argparse
import statistics

from speculation import CONTINUE, TOKENLOOM, report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--command", default=str(TOKENLOOM))
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeat", type=int, default=5)
    given = parser.parse_args()
    common = [given.model, *CONTINUE, "--weights", "q8_0", "--draft", "none", "--n", "4"]
    ratios = []
    for _ in range(given.repeat):
        beams = report(given, *common, "--num-beams", "4")["timings"]["generate_ms"]
        ratios.append(beams / report(given, *common)["timings"]["generate_ms"])
    print(f"four beams take {statistics.median(ratios):.2f}x the time of four greedy sequences")


if __name__ == "__main__":
    main()
