"""Tool calls and reasoning, with a model that is scripted to want a given text."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

import pytest
from scripted import (
    CALLS,
    KINDS,
    QUESTION,
    THOUGHT,
    TOOLS,
    RefusedError,
    Scripted,
    calls_of,
    check_calls,
    check_thinking,
    function,
)

OBJECT = '{"name": "NAME", "arguments": ARGUMENTS}'
# What comes before the calls, each call, what lies between two, and what comes after.
FORMATS = {
    "hermes": ("", f"<tool_call>\n{OBJECT}\n</tool_call>", "\n", ""),
    "hermes-inline": ("", f"<tool_call>{OBJECT}</tool_call>", "", ""),
    "mistral": ("[TOOL_CALLS][", OBJECT, ", ", "]"),
    "mistral-spaced": ("[TOOL_CALLS] [", OBJECT, ", ", "]"),
    "mistral-args": ("", "[TOOL_CALLS]NAME[ARGS]ARGUMENTS", "", ""),
    "mistral-call-id": ("", "[TOOL_CALLS]NAME[CALL_ID]abc123XYZ[ARGS]ARGUMENTS", "", ""),
    "apriel": ("<tool_calls>[", OBJECT, ", ", "]</tool_calls>"),
    "apertus": ("<|tools_prefix|>[", '{"NAME": ARGUMENTS}', ", ", "]<|tools_suffix|>"),
    "command": (
        "<|START_ACTION|>[\n    ",
        '{"tool_call_id": "0", "tool_name": "NAME", "parameters": ARGUMENTS}',
        ",\n    ",
        "\n]<|END_ACTION|>",
    ),
    "gigachat": ("<|function_call|>", OBJECT, None, ""),
    "llama3": ("", '{"name": "NAME", "parameters": ARGUMENTS}', None, ""),
    "plain": ("", '{"tool": "NAME", "arguments": ARGUMENTS}', "\n", ""),
    "unknown": ("", "<run NAME>ARGUMENTS</run>", "", ""),
}
MENTIONS_THINKING = "{# <think> </think> #}"


def template_of(name, ending=""):
    before, call, between, after = FORMATS[name]
    call = repr(call).replace("NAME", "' + c.function.name + '")
    call = call.replace("ARGUMENTS", "' + c.function.arguments | tojson + '")
    calls = (
        f"{{% for c in m.tool_calls %}}{{{{ {before!r} if loop.first }}}}{{{{ {call} }}}}"
        f"{{{{ {after!r} if loop.last else {between or ''!r} }}}}{{% endfor %}}"
        "{{ '#' + m.tool_call_id if m.tool_call_id }}"
    )
    tools = "{{ tools | tojson if tools }}"
    if name == "plain":
        tools = calls = ""
    return (
        f"{tools}{{% for m in messages %}}{{{{ m.role }}}}:{{{{ m.content or '' }}}}{calls}"
        f"{{{{ eos_token }}}}{{% endfor %}}assistant:{ending}"
    )


def written(name, calls):
    before, call, between, after = FORMATS[name]
    texts = [
        call.replace("NAME", tool).replace("ARGUMENTS", json.dumps(given, ensure_ascii=False))
        for tool, given in calls
    ]
    return before + (between or "").join(texts) + after


@pytest.fixture
def scripted(tokenloom, tmp_path):
    with ExitStack() as models:

        def make(name="hermes", kind="added", ending=""):
            library = Path(tokenloom.path).parent / "libtokenloom.so"
            model = Scripted(library, tmp_path / "scripted", template_of(name, ending), kind)
            return models.enter_context(model)

        yield make


def ask(model, script, conversation=QUESTION, **values):
    model.want(script, conversation, values)
    return model.answer(conversation, values)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", [name for name in FORMATS if name != "unknown"])
def test_each_format_gives_whole_calls_at_every_limit(scripted, name, kind):
    calls = CALLS[:1] if FORMATS[name][2] is None else CALLS
    check_calls(scripted(name, kind), "", written(name, calls), calls)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("opened", [False, True])
@pytest.mark.parametrize(("start", "end"), [("<think>", "</think>"), ("[THINK]", "[/THINK]")])
def test_thinking_is_set_apart_and_closed_in_time(scripted, start, end, opened, kind):
    model = scripted("hermes", kind, f"{{# {start} {end} #}}" + (f"{start}\n" if opened else ""))
    start = "" if opened else start
    check_thinking(model, start, end)
    check_calls(model, f"{start}{THOUGHT}{end}\n\n", written("hermes", CALLS), CALLS)


@pytest.mark.parametrize("kind", KINDS)
def test_content_may_come_before_calls_and_hold_the_start_of_a_marker(scripted, kind):
    script = "Use <tool> or <<tool_cal.\n\n" + written("hermes", CALLS)
    result = ask(scripted(kind=kind), script, tools=TOOLS)
    assert (result["text"], calls_of(result)) == ("Use <tool> or <<tool_cal.", CALLS)
    ids = [call["id"] for call in result["tool_calls"]]
    assert len(set(ids)) == 2
    assert all(re.fullmatch("[A-Za-z0-9]{9}", it) for it in ids)


def test_each_of_several_answers_has_ids_of_its_own(scripted):
    result = ask(scripted(), written("hermes", CALLS), tools=TOOLS, n=3)
    ids = [call["id"] for answer in result["sequences"] for call in answer["tool_calls"]]
    assert len(set(ids)) == len(ids) == 3 * len(CALLS)


def test_ids_follow_the_seed_and_the_conversation(scripted):
    model = scripted()

    def first_id(question, seed):
        conversation = [{"role": "user", "content": question}]
        result = ask(model, written("hermes", CALLS), conversation, tools=TOOLS, seed=seed)
        return result["tool_calls"][0]["id"]

    assert first_id("a", 1) == first_id("a", 1)
    assert len({first_id("a", 1), first_id("a", 2), first_id("b", 1)}) == 3


@pytest.mark.parametrize("name", ["hermes", "llama3", "plain"])
@pytest.mark.parametrize("temperature", [0, 12])
def test_auto_does_not_change_an_answer_that_makes_no_call(scripted, name, temperature):
    model = scripted(name, "special", MENTIONS_THINKING)
    script = ' {"na <tool_ é \n</think> '
    for seed in range(20 if temperature else 1):
        values = {"seed": seed, "temperature": temperature, "max_tokens": 60}
        guided = ask(model, script, tools=TOOLS, **values)
        free = ask(model, script, **values)
        if "tool_calls" not in guided and not guided["budget_steered"]:
            assert guided["tokens"] == free["tokens"]
            assert guided["finish_reason"] == "length" or guided["text"] == free["text"]
    assert temperature or guided["text"] == ' {"na <tool_ é \n '


def test_a_call_is_held_to_a_name_and_its_schema(scripted):
    script = written("hermes", [("whether", {"town": 7})])
    result = ask(scripted(), script, tools=TOOLS[:1], parallel_tool_calls=False)
    [(name, arguments)] = calls_of(result)
    assert (name, list(arguments), type(arguments["city"])) == ("weather", ["city"], str)


def test_llama_calls_may_follow_their_tag(scripted):
    model = scripted("llama3", "special", "{# <|python_tag|> #}")
    result = ask(model, "<|python_tag|>" + written("llama3", CALLS[:1]), tools=TOOLS)
    assert calls_of(result) == CALLS[:1]


def tool(name, parameters):
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def test_tools_without_parameters_and_with_their_own_references(scripted):
    def referring(name, kind):
        properties = {"x": {"$ref": "#/$defs/X"}, "next": {"$ref": "#"}}
        items = {"type": "array", "items": {"type": kind}, "uniqueItems": True}
        return tool(name, {"properties": properties, "$defs": {"X": items}})

    tools = [
        {"type": "function", "function": {"name": "bare"}},
        {"type": "function", "name": "flat", "parameters": None},
        tool("empty", {"type": "object", "properties": {}}),
        tool("open", {"type": "object"}),
        tool("huge", {"properties": {"n": {"type": "integer", "maximum": 2**64 - 1}}}),
        referring("words", "string"),
        referring("flags", "boolean"),
    ]
    calls = [
        ("bare", {}),
        ("words", {"x": ["a", "b"], "next": {"x": []}}),
        ("flags", {"x": [True, False]}),
        ("flat", {}),
        ("empty", {}),
        ("open", {"any": [1]}),
        ("huge", {"n": 2**64 - 1}),
    ]
    model = scripted()
    assert calls_of(ask(model, written("hermes", calls), tools=tools, max_tokens=900)) == calls
    assert '"items": {"type": "boolean"}' in model.prompt(QUESTION, {"tools": tools})[0]
    for name in ("bare", "empty"):
        result = ask(model, written("hermes", [(name, {"a": 1})]), tools=tools, tool_choice=name)
        assert calls_of(result) == [(name, {})]


def test_thirty_tools_with_long_strings(scripted):
    text = {"type": "string", "maxLength": 50000}
    tools = [function(f"tool{i}", {"a": text, "b": text}) for i in range(30)]
    calls = [("tool29", {"a": "x", "b": "y"}), ("tool2", {"a": "", "b": "z"})]
    assert calls_of(ask(scripted(), written("hermes", calls), tools=tools)) == calls


@pytest.mark.parametrize("name", ["hermes", "llama3", "plain"])
def test_with_a_schema_the_answer_is_a_call_or_the_document(scripted, name):
    model = scripted(name)
    values = {"tools": TOOLS, "json_object": True}
    assert calls_of(ask(model, written(name, CALLS[:1]), **values)) == CALLS[:1]
    for document in ('{"name": "weather", "age": 3}', '{"tool": "weath"}', '["<tool_call>"]'):
        result = ask(model, document, **values)
        assert (result["text"], result["finish_reason"]) == (document, "stop")
    model.want(written(name, CALLS[:1]), QUESTION, values)
    for limit in range(2, 70):
        result = model.answer(QUESTION, values | {"max_tokens": limit})
        assert bool(calls_of(result)) != bool(result["text"])
        json.loads(result["text"] or "0")


@pytest.mark.parametrize(
    ("guide", "text"),
    [
        ({"regex": r"\n?<[a-z]+>"}, "<thin>"),
        ({"choice": ["yes", "no"]}, "no"),
        ({"grammar": 'root ::= "(" root ")" | "x"'}, "((x))"),
    ],
)
def test_any_guide_starts_after_the_thinking(scripted, guide, text):
    model = scripted(kind="text", ending=MENTIONS_THINKING)
    result = ask(model, f"<think>{THOUGHT}</think>\n{text}", **guide)
    assert (result["reasoning_content"], result["text"]) == (THOUGHT, text)
    assert ask(model, text, **guide)["text"] == text


def test_thinking_can_be_turned_off(scripted):
    model = scripted(ending=MENTIONS_THINKING)
    conversation = {"messages": QUESTION, "enable_thinking": False}
    result = ask(model, "<think>a</think>", conversation, choice=["b"])
    assert (result["text"], result.get("reasoning_content")) == ("b", None)


def test_the_prompt_closes_the_thinking_for_a_set_of_tokens(scripted):
    model = scripted(ending="{# </think> #}<think>")
    assert model.prompt(QUESTION, {"allowed_tokens": [97]})[0].endswith("<think></think>")
    assert ask(model, "", allowed_tokens=[97], max_tokens=2)["text"] == "aa"


@pytest.mark.parametrize("kind", KINDS)
def test_stop_strings_apply_to_content_alone(scripted, kind):
    model = scripted(kind=kind, ending=MENTIONS_THINKING)
    thinking = "<think>é city</think>\n\n"
    calls = written("hermes", CALLS)
    result = ask(model, thinking + "A cit" + calls, tools=TOOLS, stop=["city", "}"])
    assert (result["reasoning_content"], result["text"]) == ("é city", "A cit")
    assert calls_of(result) == CALLS
    result = ask(model, thinking + "A city." + calls, tools=TOOLS, stop="city.")
    assert (result["text"], result["finish_reason"], calls_of(result)) == ("A ", "stop", [])
    result = ask(model, thinking + "ab,c,d", regex="[a-z]+,[a-z,]+", stop=",")
    assert (result["text"], result["finish_reason"]) == ("ab,c", "stop")


HISTORY = [
    *QUESTION,
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [
            {"id": f"call_{i}", "function": {"name": name, "arguments": json.dumps(given)}}
            for i, (name, given) in enumerate(CALLS)
        ],
    },
    {"role": "tool", "tool_call_id": "call_1", "content": "Sun <|end|>"},
    {"role": "tool", "tool_call_id": "call_0", "content": "Rain"},
]


def test_history_reaches_the_template_as_objects_and_with_ids_that_it_takes(scripted):
    prompt, _ = scripted("hermes").prompt(HISTORY, {"tools": TOOLS})
    assert written("hermes", CALLS) in prompt
    assert "Rain#call_0" in prompt
    prompt, _ = scripted("mistral").prompt(HISTORY, {})
    assert len(set(re.findall("#([A-Za-z0-9]{9})<", prompt))) == 2


@pytest.mark.parametrize("values", [{}, {"tools": TOOLS}])
def test_a_template_without_tools_gets_history_as_text(scripted, values):
    prompt, _ = scripted("plain").prompt(HISTORY, values)
    assert ("How many." in prompt) == bool(values)
    assert prompt.endswith(
        f"assistant:I called weather with {json.dumps(CALLS[0][1], ensure_ascii=False)}.\n"
        'I called weather_days with {"days": 12}.<|end|>'
        "user:The tool weather_days returned: Sun <|end|>\n"
        "The tool weather returned: Rain<|end|>assistant:"
    )


def test_an_unknown_format_is_replaced_by_the_plain_one_with_a_note(scripted):
    model = scripted("unknown")
    assert written("plain", CALLS) in model.prompt(HISTORY, {"tools": TOOLS})[0]
    result = ask(model, written("plain", CALLS), tools=TOOLS)
    assert calls_of(result) == CALLS
    assert "not supported" in result["notes"][0]


def test_tools_in_the_conversation_count_as_the_option(scripted):
    conversation = {"messages": QUESTION, "tools": TOOLS}
    choice = {"type": "function", "function": {"name": "weather"}}
    result = ask(scripted(), written("hermes", CALLS), conversation, tool_choice=choice)
    assert calls_of(result) == CALLS[:1]


def test_arguments_are_checked_afterwards_for_keywords_that_are_not_enforced(scripted):
    items = {"type": "array", "items": {"type": "object"}, "uniqueItems": True}
    values = {"tools": [function("f", {"x": items})], "unenforced": "warn"}
    model = scripted()
    assert ask(model, written("hermes", [("f", {"x": [{}]})]), **values)["valid"]
    assert not ask(model, written("hermes", [("f", {"x": [{}, {}]})]), **values)["valid"]
    with pytest.raises(RefusedError, match=r"tools: f: parameters: .*uniqueItems"):
        model.answer(QUESTION, {"tools": values["tools"]})


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"tools": {}}, "tools: expected a JSON array"),
        ({"tools": [3]}, 'tools[0]: expected {"type": "function"'),
        ({"tools": [{"type": "web_search"}]}, '"web_search" is not supported'),
        ({"tools": [tool('a"b', {})]}, "must be at most 128 ASCII letters"),
        ({"tools": TOOLS[:1] * 2}, "tools[1]: another tool is named weather too"),
        ({"tools": [tool("f", [])]}, "f: parameters: expected a JSON Schema object"),
        ({"tools": [tool("f", {"type": "string"})]}, "f: parameters: the schema allows no object"),
        ({"tools": TOOLS, "tool_choice": "rain"}, "none is named rain"),
        ({"tool_choice": "required"}, "there are no tools"),
        ({"tools": TOOLS, "grammar": 'root ::= "a"'}, "tools does not go with grammar"),
        ({"tools": TOOLS, "ignore_eos": True}, "ignore_eos does not go with tools"),
        ({"thinking_budget": 1, "allowed_tokens": [1]}, "does not go with allowed_tokens"),
    ],
)
def test_what_cannot_work_is_refused_by_name(scripted, values, words):
    with pytest.raises(RefusedError, match=re.escape(words)):
        scripted().answer(QUESTION, values)


def test_run_prints_reasoning_aside_and_a_line_for_each_call(scripted, tokenloom, tmp_path):
    model = scripted(ending=MENTIONS_THINKING)
    script = f"<think>{THOUGHT}</think>Wait.\n{written('hermes', CALLS)}"
    model.want(script, QUESTION, {"tools": TOOLS})
    path = tmp_path / "tools.json"
    path.write_text("\ufeff" + json.dumps(TOOLS, indent=2).replace("\n", "\r\n"), encoding="utf-8")
    done = tokenloom("run", model.folder, "Weather?", "--tools", path)
    content, *lines = done.stdout.splitlines()
    assert content == "Wait."
    assert [tuple(json.loads(line).values()) for line in lines] == CALLS
    assert done.stderr.startswith(THOUGHT + "\n")


def test_chat_takes_the_lines_after_calls_as_their_results(scripted, tokenloom, tmp_path):
    model = scripted()
    model.want(written("hermes", CALLS), QUESTION, {"tools": TOOLS})
    saved = tmp_path / "saved.json"
    lines = f"Weather?\nSun\nRain\n/save {saved}\n"
    done = tokenloom("chat", model.folder, "--tools", json.dumps(TOOLS), input=lines)
    assert done.returncode == 0, done.stderr
    _, called, *results, last = json.loads(saved.read_text())["messages"]
    assert calls_of(called) == CALLS
    assert [(it["tool_call_id"], it["content"]) for it in results] == [
        (call["id"], text) for call, text in zip(called["tool_calls"], ["Sun", "Rain"], strict=True)
    ]
    assert last["role"] == "assistant"


@pytest.mark.parametrize("text", ["[]", "[ ]", "[]\n", " [\r\n]"])
def test_an_empty_list_of_tools_is_none_however_it_is_spaced(tokenloom, instruct, tmp_path, text):
    (tmp_path / "tools.json").write_text(text)
    flags = ["--tools", tmp_path / "tools.json", "--grammar", 'root ::= "a"']
    done = tokenloom("run", instruct, "Hello", *flags)
    assert (done.returncode, done.stdout.strip()) == (0, "a"), done.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_a_stop_string_in_the_thinking_ends_no_beam(scripted, kind):
    model = scripted(kind=kind, ending=MENTIONS_THINKING)
    search = {"num_beams": 2, "logit_bias": {str(model.end): -100}, "max_tokens": 30}
    result = ask(model, "<think>a, b</think>c, d", stop=",", **search)
    assert (result["reasoning_content"], result["text"]) == ("a, b", "c")
