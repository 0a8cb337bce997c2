"""Tunes a small model to extract orders, and counts its wrong fields before and after.

The records are generated. Those of the test share no person, product or city with those that are
learnt, and two of their six wordings are new too. Both tests use the same prompt and schema.
Needs only the built command. Exits with 1 unless the wrong fields are at least halved.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

COMMAND = Path(__file__).resolve().parents[1] / "build" / "tokenloom"
SYSTEM = "Extract the order as JSON: customer, product, quantity, delivery city, and urgent."
FIELDS = {
    "customer": {"type": "string", "maxLength": 40},
    "product": {"type": "string", "maxLength": 40},
    "quantity": {"type": "integer"},
    "city": {"type": "string", "maxLength": 40},
    "urgent": {"type": "boolean"},
}
SCHEMA = {
    "type": "object",
    "properties": FIELDS,
    "required": list(FIELDS),
    "additionalProperties": False,
}
FIRST_NAMES = (
    "Ada Ben Carla Dev Elena Farid Grace Hugo Ines Jonas Kira Liam Mona Noah Olga Pablo Rosa Sam "
    "Tara Victor Wendy Yusuf Zoe Amir"
)
LAST_NAMES = (
    "Abbott Brandt Costa Diaz Evans Fischer Gupta Hansen Ito Jensen Khan Lopez Meyer Novak Okafor "
    "Park Quinn Rossi Silva Tanaka Usman Vogel Walsh Young"
)
CITIES = (
    "Oslo Lyon Porto Leeds Turin Austin Denver Osaka Perth Cairo Lima Dublin Boston Munich Geneva "
    "Seville Ottawa Nairobi Prague Mumbai Bristol Krakow Dallas Naples"
)
MATERIALS = "oak steel glass wool copper bamboo leather plastic cotton marble rubber silver"
THINGS = "chairs lamps boxes bowls shelves frames mats hooks trays stools baskets clocks"
NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 8: "eight", 12: "a dozen"}
WORDINGS = [
    "{customer} of our {office} branch wants {quantity} {product} sent to {city}.",
    "Ship {quantity} {product} to {city} for {customer}. {clerk} took the call at {hour}.",
    "{clerk} here. {customer} just ordered {quantity} {product} at ${price} each, for {city}.",
    "Order {number}: {product}, {quantity} of them, going from {office} to {customer} in {city}.",
    "We owe {customer} in {city} {quantity} {product}, says {clerk} from {office}.",
    "At {hour}, {customer} asked us to deliver to {city}: {quantity} {product}, ${price} each.",
]
ENDINGS = {
    True: [" It is urgent.", " Please hurry!", " Needed right away."],
    False: ["", " It is not urgent.", " There is no hurry."],
}
Record = tuple[str, dict[str, Any]]


def make_record(draw: random.Random, unseen: bool) -> Record:
    def pick(words: str, count: int) -> list[str]:
        """Every third word is kept for the test."""
        return draw.sample(
            [w for i, w in enumerate(words.split()) if (i % 3 == 0) == unseen], count
        )

    first, clerk = pick(FIRST_NAMES, 2)
    city, office = pick(CITIES, 2)
    quantity = draw.choice([*NUMBERS, *draw.sample(range(13, 500), 7)])
    urgent = draw.random() < 0.5
    order = {
        "customer": f"{first} {pick(LAST_NAMES, 1)[0]}",
        "product": f"{pick(MATERIALS, 1)[0]} {pick(THINGS, 1)[0]}",
        "quantity": quantity,
        "city": city,
        "urgent": urgent,
    }
    text = draw.choice(WORDINGS if unseen else WORDINGS[:4]).format(
        **order | {"quantity": NUMBERS.get(quantity, quantity)},
        clerk=clerk,
        office=office,
        hour=f"{draw.randint(1, 5)} pm",
        price=draw.randint(3, 90),
        number=draw.randint(100, 999),
    )
    return text + draw.choice(ENDINGS[urgent]), order


def conversation(*contents: str) -> str:
    pairs = zip(["system", "user", "assistant"], [SYSTEM, *contents], strict=False)
    return (
        json.dumps({"messages": [{"role": role, "content": text} for role, text in pairs]}) + "\n"
    )


def count_wrong(label: str, model: str, records: list[Record], *flags: str | Path) -> int:
    line = [COMMAND, "batch", model, "--schema", json.dumps(SCHEMA), "--temperature", "0", *flags]
    requests = "".join(conversation(text) for text, _ in records)
    results = subprocess.check_output([*line, "--max-tokens", "100"], input=requests, text=True)
    wrong: Counter[str] = Counter()
    for result, (_, order) in zip(results.splitlines(), records, strict=True):
        answer = json.loads(json.loads(result)["text"])
        wrong.update(field for field in FIELDS if answer[field] != order[field])
    print(f"{label}: {wrong.total()} of {len(records) * len(FIELDS)} fields wrong", dict(wrong))
    return wrong.total()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--examples", type=int, default=300)
    parser.add_argument("--tests", type=int, default=60)
    parser.add_argument("--keep", type=Path, help="a new folder for orders.jsonl and the adapter")
    given = parser.parse_args()
    start = time.monotonic()
    draw = random.Random(0)
    tests = [make_record(draw, unseen=True) for _ in range(given.tests)]
    examples = [make_record(draw, unseen=False) for _ in range(given.examples)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        data, adapter = folder / "orders.jsonl", folder / "orders"
        data.write_text("".join(conversation(text, json.dumps(order)) for text, order in examples))
        before = count_wrong("before", given.model, tests)
        train = [COMMAND, "train", "lora", given.model, data, "-o", adapter, "--epochs", "1"]
        subprocess.check_call(train)
        after = count_wrong("after", given.model, tests, "--lora", adapter)
    print(f"{time.monotonic() - start:.0f} s in all")
    return 0 if 2 * after <= before else 1


if __name__ == "__main__":
    sys.exit(main())
