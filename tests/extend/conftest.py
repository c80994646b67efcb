import pytest

from irexplorer.api.extending.own_steps import known_passes
from irexplorer.interpreter import meanings
from irexplorer.ir import dialect
from irexplorer.rewrite import registered_passes


@pytest.fixture(autouse=True, scope="module")
def forget_declarations():
    """Other tests need a process that holds no outside code, or the cache would be off."""
    passes, earlier = dict(known_passes()), set(meanings._meanings)
    yield
    registered_passes.clear()
    registered_passes.update(passes)
    dialect._dialects.pop("toy", None)
    for kind in meanings._meanings.keys() - earlier:
        if not kind.__module__.startswith("irexplorer"):
            del meanings._meanings[kind]
