"""Threads, Ctrl-C, forks and the order of freeing."""

import gc
import itertools
import os
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokenloom
from tokenloom._native import library

ENDLESS = {"max_tokens": 500_000, "ignore_eos": True}


def live_sequences(model):
    figures = library.TL_ENGINE_RUNNING, library.TL_ENGINE_WAITING
    return sum(library.tl_engine_get(model._engine.pointer, figure) for figure in figures)


def test_threads_that_share_a_model_get_their_own_answers(model):
    def answer(seed):
        options = {"seed": seed, "temperature": 1, "max_tokens": 30}
        next(model.stream("dropped", **ENDLESS))
        if seed % 2:
            return "".join(model.stream("Hello", **options)), model.logits([seed]).tobytes()
        return model.generate("Hello", **options).text, model.logits([seed]).tobytes()

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(answer, range(24))) == list(map(answer, range(24)))
    assert live_sequences(model) == 0


def test_a_long_request_does_not_hold_up_another_thread(model):
    with ThreadPoolExecutor(1) as pool, model.stream("a", **ENDLESS) as stream:
        waiting = pool.submit(lambda: stream.result)
        assert model.generate("b", max_tokens=50, ignore_eos=True).finish_reason == "length"
    assert waiting.result().finish_reason == "cancelled"


def test_other_threads_run_during_a_call(model):
    tokenizer, text = model.tokenizer, "the weaver " * 50_000
    wanted, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(wanted.wait()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a call that gives up the GIL lets the other run
    try:
        wanted.set()
        assert any(tokenizer.encode(text) and ran for _ in range(50))
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize(
    "work",
    [
        lambda model: model.generate("a", **ENDLESS),
        lambda model: model.generate("a", processor=lambda logits, *_: logits + 1, **ENDLESS),
        lambda model: list(model.stream("a", **ENDLESS)),
        lambda model: model.batch(["a", "b"], **ENDLESS),
        lambda model: model.logits([1] * 500_000, rows=1),
    ],
)
def test_ctrl_c_cancels_the_work_and_leaves_the_model_usable(model, work):
    before = model.generate("Hello", max_tokens=5).tokens
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work(model)
    assert live_sequences(model) == 0
    assert model.generate("Hello", max_tokens=5).tokens == before


@pytest.mark.parametrize("calls", range(1, 5))
def test_ctrl_c_while_a_request_is_freed_leaves_the_engine_unlocked(folder, calls):
    engine, returns = tokenloom.Model(folder, threads=1)._engine, itertools.count(1)

    def interrupt(_frame, event, _function):
        if event == "c_return" and next(returns) == calls:  # where Python looks for signals
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        try:
            sys.setprofile(interrupt)
            engine.drop(abs, None, 0)
        finally:
            sys.setprofile(None)
    assert not engine._lock.locked()


def test_what_a_model_gave_out_outlasts_it_and_then_all_is_freed(folder):
    with tokenloom.Model(folder, threads=1) as model:
        weights = weakref.ref(model._engine.model)
        expected = model.generate("a", max_tokens=9).text
        stream, sequence = model.stream("a", max_tokens=9), model.sequence()
        state = tokenloom.Guide(model.tokenizer, choice=["yes"]).start()
    with pytest.raises(tokenloom.Error, match="closed"):
        model.generate("a")
    assert "".join(stream) == expected
    assert sequence.append([1]).shape == (1, 331)
    del stream, sequence
    assert state.forced == b"yes"
    del state
    assert weights() is None


def test_a_cycle_is_collected_in_a_safe_order(folder):
    for order in itertools.permutations(range(3)):
        model = tokenloom.Model(folder, threads=1)
        weights = weakref.ref(model._engine.model)
        parts = [model, model.stream("a", regex="a+"), model.sequence()]
        parts[2].append([1, 2])
        cycle = [parts[index] for index in order]
        cycle.append(cycle)
        del model, parts, cycle
        gc.collect()
        assert weights() is None


def test_a_fork_is_refused_and_exit_is_clean_while_a_thread_generates(folder, environment):
    script = f"""
import os, threading, tokenloom
model = tokenloom.Model({str(folder)!r}, threads=2)
if os.fork() == 0:
    try:
        model.generate("a")
    except tokenloom.Error as error:
        del model
        print(error, flush=True)
    os._exit(0)
os.wait()
stream = model.stream("a", **{ENDLESS})
next(stream)
threading.Thread(target=lambda: stream.result, daemon=True).start()
"""
    line = [sys.executable, "-W", "ignore", "-c", script]
    done = subprocess.run(line, env=environment, capture_output=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"does not survive a fork" in done.stdout


def test_the_library_is_never_unloaded_from_under_its_threads(environment):
    script = """
from tokenloom._native import ffi, library
ffi.dlclose(library)
assert "libtokenloom" in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", script], env=environment, timeout=60, check=True)


def test_ctrl_c_pauses_a_download_and_the_next_call_resumes_it(monkeypatch, tmp_path, fixtures):
    monkeypatch.syspath_prepend(fixtures.parent / "cli")
    from mock_hub import Hub
    from pulling import MODEL, NAME, WEIGHTS, contents

    def interrupt(file, _done, _total):
        if file == WEIGHTS:
            signal.raise_signal(signal.SIGINT)

    for name in list(os.environ):
        if name.upper().startswith(("HF_", "HUGGING", "TRANSFORMERS")) or "PROXY" in name.upper():
            monkeypatch.delenv(name)
    hub = Hub()
    try:
        hub.publish(NAME, MODEL)
        monkeypatch.setenv("HF_ENDPOINT", hub.address)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        with pytest.raises(KeyboardInterrupt):
            tokenloom.pull(NAME, progress=interrupt)
        assert contents(tokenloom.pull(NAME)) == MODEL
        newer = MODEL | {WEIGHTS: b"newer"}
        hub.publish(NAME, newer)
        assert contents(tokenloom.pull(NAME)) == MODEL
        assert contents(tokenloom.pull(NAME, refresh=True)) == newer
    finally:
        hub.stop()
