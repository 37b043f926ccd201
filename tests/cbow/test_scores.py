import numpy as np
import pytest
from scipy.stats import pearsonr, special_ortho_group

from poison_jax.cbow import Vectors, evaluate
from poison_jax.cbow.scores import qvec, qvec_cca

RNG = np.random.default_rng(0)
FEATURES = np.eye(4)[RNG.integers(4, size=300)]
TABLE = FEATURES + 0.2 * RNG.normal(size=(300, 4))
TURN = special_ortho_group.rvs(4, random_state=0)


def test_qvec_sums_each_dimensions_best_signed_correlation():
    table = TABLE * [1, -1, 1, 1]
    expected = sum(max(pearsonr(column, feature)[0] for feature in FEATURES.T) for column in table.T)
    assert qvec(table, FEATURES) == pytest.approx(expected)
    assert qvec(np.c_[table, np.full(300, 0.1)], FEATURES) == pytest.approx(expected)


def test_qvec_cca_is_the_multiple_correlation_and_ignores_rotation():
    design = np.c_[TABLE, np.ones(300)]
    fitted = design @ np.linalg.lstsq(design, FEATURES[:, 0])[0]
    assert qvec_cca(TABLE, FEATURES[:, :1]) == pytest.approx(pearsonr(fitted, FEATURES[:, 0])[0])
    assert qvec_cca(TABLE @ TURN, FEATURES) == pytest.approx(qvec_cca(TABLE, FEATURES))


def test_normalising_gives_each_axis_its_sign_back_and_keeps_every_cosine():
    given = Vectors(list(map(str, range(300))), TABLE * [1, -1, -1, 1])
    table = given.normalised().table
    np.testing.assert_allclose(table @ table.T, given.directions @ given.directions.T, atol=1e-9)
    assert (np.sign(table) == np.sign(TABLE)).all()


def test_similarity_counts_the_pairs_that_it_leaves_out(tmp_path):
    angles = np.array([0, 0.1, 0.5, 1.5, 3])
    vectors = Vectors(list("abcde"), np.c_[np.cos(angles), np.sin(angles)] * np.arange(1, 6)[:, None])
    (tmp_path / "r").write_text("A b 9\na c 5\na d 7\na e 1\na z 3\n")
    (found,) = evaluate(vectors, similarity=[tmp_path / "r"]).similarity.values()
    assert (found.spearman, found.pairs, found.pairs_left_out) == (pytest.approx(0.8), 4, 1)
    fewer = evaluate(vectors, similarity=[tmp_path / "r"], others=[Vectors(list("abce"), np.eye(4))])
    assert [found.spearman for found in fewer.similarity.values()] == [pytest.approx(1)]
    assert [word for word, _ in vectors.neighbours("C", 2)] == ["b", "a"]
