"""Work on other threads."""

import threading

import numpy as np

import irexplorer as ix


def test_a_program_compiles_where_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    x = np.arange(4, dtype=np.float32)
    np.testing.assert_array_equal(ix.compile(lambda x: x * x, x, cache=False)(x), [0, 1, 4, 9])
