import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

from poison_jax.cache.programs import keep_programs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def no_chosen_folder():
    names = "jax_compilation_cache_dir", "jax_persistent_cache_enable_xla_caches"
    before = {name: jax.config.values[name] for name in names}
    jax.config.update("jax_compilation_cache_dir", None)
    yield
    for name, value in before.items():
        jax.config.update(name, value)
    compilation_cache.reset_cache()


def tripled():
    """By a function that this process has not compiled."""
    return jax.jit(lambda x: 3 * x)(np.arange(3)).tolist()


def test_a_program_is_private_and_reused_until_it_is_damaged(cache):
    keep_programs()
    assert tripled() == [0, 3, 6]
    (program,) = cache.glob("compiled-*/*.xla")
    written = program.stat()
    assert written.st_mode & 0o777 == 0o600
    assert tripled() == [0, 3, 6]
    assert program.stat().st_mtime_ns == written.st_mtime_ns
    damaged = program.read_bytes()[:-9] + bytes(9)
    program.write_bytes(damaged)
    assert tripled() == [0, 3, 6]
    assert program.read_bytes() != damaged


def test_a_cache_that_cannot_be_written_gives_one_note(cache, caplog):
    cache.touch()
    keep_programs()
    assert tripled() == tripled() == [0, 3, 6]
    assert len(caplog.messages) == 1
