"""The examples of the manual's pages that import JAX."""

import pytest

from support.manual import check_examples, each_page

pytest.importorskip("jax")


@each_page("jax")
def test_the_examples_of(page, tmp_path):
    check_examples(page, tmp_path)
