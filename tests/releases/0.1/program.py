"""A program written against release 0.1, which must run unchanged on every later one.

It takes the arguments of program.c, and prints the same.
"""

import sys

import numpy as np

import tokenloom

SCHEMA = {
    "properties": {"n": {"enum": [7]}},
    "required": ["n"],
    "type": "object",
    "additionalProperties": False,
}

prompt = [int(word) for word in sys.argv[2:]]
greedy = {"temperature": 0, "max_tokens": 8, "ignore_eos": True}
with tokenloom.Model(sys.argv[1], kv_type="f32") as model:
    print(*model.generate(prompt, **greedy).tokens)
    (result,) = model.batch([{"prompt": prompt, "draft": "jacobi"}], **greedy)
    print(*result.tokens)

    sequence = model.sequence()
    sampler = tokenloom.Sampler(temperature=1, top_k=1, seed=1)
    chosen = [sampler.sample(sequence.append(prompt)[-1])]
    while len(chosen) < 8:
        chosen.append(sampler.sample(sequence.append(chosen[-1:])[-1]))
    print(*chosen)

    state = tokenloom.Guide(model.tokenizer, schema=SCHEMA, whitespace="compact").start()
    document = []
    while not state.accepting:
        document.append(state.greedy(np.zeros(model.vocabulary_size, np.float32)))
        state.advance(document[-1])
    print(model.tokenizer.decode(document))
