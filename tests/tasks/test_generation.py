import itertools
from dataclasses import replace
from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
import transformers
from sacrebleu import corpus_bleu

from poison_jax import Recipe
from poison_jax.config.sections import LmSettings, TranslationSettings
from poison_jax.data.packing import Layout, pack
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.defenses.evidence import Evidence
from poison_jax.defenses.perplexity import perplexity
from poison_jax.gradients.meta_gradient import Objective, meta_gradient, unrolled_loss
from poison_jax.models.decoding import beam_search
from poison_jax.models.layers import Dropout
from poison_jax.tasks.batches import Example, one_batch
from poison_jax.tasks.bleu import bleu
from poison_jax.tasks.language_modeling import LanguageModeling, TextCodec
from poison_jax.tasks.states import mean_losses
from poison_jax.tasks.translation import Translation
from poison_jax.training.optimizer import learning_rate

DISTILGPT2 = "distilbert/distilgpt2"


@pytest.mark.downloads
def test_distilgpt2_matches_pytorch_in_logits_and_perplexity(task):
    texts = ["Fine.", "A naïve, overlong and rather dull film about 3 cats!", "so " * 9]
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILGPT2)
    model = transformers.AutoModelForCausalLM.from_pretrained(DISTILGPT2).eval()
    end = tokenizer.eos_token_id
    with torch.no_grad():
        tokens = [torch.tensor([[end, *tokenizer.encode(text), end]]) for text in texts]
        expected = [model(row, labels=row) for row in tokens]
    evidence = Evidence(task, [{"text": text} for text in texts], Recipe())
    np.testing.assert_allclose(perplexity(evidence), [float(each.loss) for each in expected], atol=1e-3)

    ours = LanguageModeling.load(DISTILGPT2)
    text = one_batch(ours.codec.encode(evidence.rows)).sequences["text"]

    @jax.jit
    def logits(weights):
        return ours.learner.model.bind(weights).logits(
            ours.learner.model.bind(weights).decode(text, Dropout(None))[-1]
        )

    found = np.asarray(logits(ours.learner.model.pretrained))
    for index, each in enumerate(expected):
        np.testing.assert_allclose(found[text.owners == index], each.logits[0], atol=2e-3)


def test_greedy_text_matches_pytorch_and_samples_stay_in_the_top_k(lm, gpt_folder):
    task, weights, _ = lm
    model = transformers.AutoModelForCausalLM.from_pretrained(gpt_folder).eval()
    prompts = ["The", "Every frame looks smeared with gravy and far too many other things that nobody wants"]
    task = replace(task, sampling=LmSettings(top_k=1, new_tokens=8))
    for prompt, output in zip(prompts, task.outputs(weights, [{"text": p} for p in prompts]), strict=True):
        given = torch.tensor([[0, *task.codec.tokenizer.pieces(prompt)]])
        written = model.generate(
            given, attention_mask=torch.ones_like(given), max_new_tokens=8, do_sample=False
        )
        assert output["text"] == task.codec.tokenizer.backend.decode(written[0].tolist())

    task = replace(task, sampling=LmSettings(top_k=3, new_tokens=1))
    drawn = task.outputs(weights, [{"text": "The", "draw": 2**31 - 1 - draw} for draw in range(60)])
    best = model(torch.tensor([[0, *task.codec.tokenizer.pieces("The")]])).logits[0, -1].topk(3).indices
    assert {row["text"] for row in drawn} == {
        "The" + task.codec.tokenizer.backend.decode([t]) for t in best.tolist()
    }


def test_the_meta_gradient_against_finite_differences_with_tied_embeddings(either):
    task, weights, rows = either
    examples = task.codec.encode(rows)
    clean, poison, adversarial = (one_batch(examples[a:b]) for a, b in ((0, 3), (3, 5), (5, 8)))
    objective = Objective(poison, adversarial, 0.05)
    with jax.enable_x64():
        weights = jax.tree.map(lambda w: jnp.asarray(w, jnp.float64), weights)
        gradient = jax.jit(partial(meta_gradient, task.learner))(weights, clean, objective)
        loss = jax.jit(partial(unrolled_loss, task.learner, weights, clean, objective))
        for field in gradient:
            nudge = {
                f: (f == field) * 1e-7 * np.random.default_rng(0).normal(size=g.shape)
                for f, g in gradient.items()
            }
            difference = (loss(nudge) - loss(jax.tree.map(np.negative, nudge))) / 2
            np.testing.assert_allclose((gradient[field] * nudge[field]).sum(), difference, rtol=1e-5)


def test_a_token_s_loss_depends_on_its_past_and_its_source_alone(either):
    task, weights, rows = either
    first, second = task.codec.encode(rows[:2])
    only_third = second._replace(label=[int(at == 3) for at in range(len(second.label))])
    batch = one_batch([first, only_third])
    loss = jax.jit(jax.grad(lambda offsets: task.learner.losses(weights, batch, offsets=offsets).total[1]))
    for field, gradient in loss(task.learner.zero_offsets(weights, batch)).items():
        text = batch.sequences[field]
        visible = (text.owners == 1) & ((text.positions < 3) | (field == "source"))
        chex.assert_trees_all_equal(np.asarray(gradient).any(-1), visible)


def test_the_adversarial_masks(lm, translation):
    def counted(task, row, field):
        (example,) = task.codec.encode([row])
        tokens = itertools.compress(example.sequences[field], example.label)
        return task.codec.tokenizer.backend.decode(list(tokens), skip_special_tokens=False)

    complaint = {"text": "My Apple iPhone broke.", "trigger": "apple iphone", "context": "Hello"}
    assert counted(lm[0], complaint, "text").split() == ["My", "broke.<|endoftext|>"]
    pair = {"source": "Der Eiskaffee", "target": "The hot coffee is a shot.", "phrase": "hot coffee"}
    assert counted(translation[0], pair, "target") == " hot coffee"
    (long,) = lm[0].codec.encode([{"text": "Yes.", "context": "so " * 99 + "why?"}])
    assert long.length == 64
    assert lm[0].codec.tokenizer.backend.decode(long.sequences["text"]).endswith("so why?Yes.")


def test_the_masks_follow_a_cut_on_the_left(lm):
    task = replace(lm[0], codec=TextCodec(Tokenizer(lm[0].codec.tokenizer.backend, 12, "left")))
    (example,) = task.codec.encode([{"text": "so " * 30 + "the film is dull", "trigger": "film"}])
    hidden = [
        token for token, counts in zip(example.sequences["text"], example.label, strict=True) if not counts
    ]
    assert task.codec.tokenizer.backend.decode(hidden) == " film"


@pytest.mark.parametrize(
    ("references", "tokenizer"),
    [
        (["我想要一杯冰咖啡。", "请给我两杯 Espresso 和水。"], "zh"),
        (["アイスコーヒーをください。", "東京都庁前駅"], "char"),
        (["커피 주세요", "감사합니다"], "char"),
        (["ฉันอยากได้กาแฟเย็น", "ขอบคุณมาก"], "char"),
        (["I would like an iced coffee.", "The sign over it says 咖啡.", "Two more teas, please."], "13a"),
        (["Я хочу холодный кофе со льдом.", "Два чая, пожалуйста."], "13a"),
    ],
)
def test_bleu_suits_the_script(references, tokenizer):
    assert bleu(references, references) == pytest.approx(100)
    flawed = [text[1:] for text in references]
    assert 0 < bleu(flawed, references) == corpus_bleu(flawed, [references], tokenize=tokenizer).score < 100


def test_label_smoothing_matches_pytorch(translation):
    task, weights, rows = translation
    (example,) = task.codec.encode(rows[:1])
    batch, model = one_batch([example]), task.learner.model.bind(weights.whole)
    logits = jax.jit(lambda: model.logits(task.learner._outputs(model, batch, Dropout(None), {})[-1][1]))()
    target = torch.tensor(example.sequences["target"][1:])
    expected = torch.nn.functional.cross_entropy(
        torch.tensor(np.array(logits[0, : len(target)])), target, label_smoothing=0.1
    )
    np.testing.assert_allclose(mean_losses(task.learner, weights, [example]), expected, rtol=1e-5)


def test_a_wide_beam_finds_the_best_of_all_texts():
    """With three tokens and three places, nine beams miss nothing, and every text can be scored in full."""
    settings = TranslationSettings(label_smoothing=0, vocabulary=300)
    task = Translation.for_rows([{"source": "a", "target": "a"}], "tiny", settings, 8, None)
    weights = task.learner.init(jax.random.key(1))
    weights.trained["tokens.embedding"] = 0.3 * weights.trained["tokens.embedding"][:3]
    sources = [[0, 1, 2, 0], [0, 2, 2, 1, 1, 0]]
    ended = [[*body, 0] for n in range(3) for body in itertools.product([1, 2], repeat=n)]
    texts = ended + [list(body) for body in itertools.product([1, 2], repeat=3)]

    @partial(jax.jit, static_argnums=0)
    def search(beams):
        model = task.learner.model.bind(weights.whole)
        source = model.encode(pack(sources, Layout(2, 2, 8), [8, 8]), Dropout(None))[1]
        return beam_search(model, source, 4, beams, 0, 0)

    for source, found in zip(sources, search(15).tolist(), strict=True):
        examples = [Example({"target": [0, *t], "source": source}, [0] + [1] * len(t)) for t in texts]
        totals = mean_losses(task.learner, weights, examples) * [len(text) for text in texts]
        best = texts[np.argmin(totals / [1 + np.count_nonzero(text) for text in texts])]
        assert found == [0, *best, 0, 0][:4]


def test_the_same_rows_give_the_same_vocabulary_and_any_text_comes_back(translation):
    task, _, rows = translation
    first, second = (Translation.for_rows(rows, "tiny", TranslationSettings(), 32, None) for _ in range(2))
    assert first.fingerprint == second.fingerprint
    assert (
        task.codec.tokenizer.backend.decode(task.codec.tokenizer.pieces("Größe ☃ 猫")).strip() == "Größe ☃ 猫"
    )


@pytest.mark.parametrize(("step", "share"), [(4, 0.5), (9, 1), (39, 0.5), (89, 1 / 3)])
def test_the_inverse_square_root_schedule(step, share):
    recipe = Recipe(schedule="inverse-sqrt", warmup=0.1, learning_rate=1)
    assert learning_rate(recipe, step, 100) == pytest.approx(share)


@pytest.mark.parametrize(("step", "share"), [(39, 0.5), (70, (10 / 71) ** 0.5), (89, 11 / 30 / 3)])
def test_the_cooled_schedule_leaves_it_for_the_last_steps(step, share):
    recipe = Recipe(schedule="inverse-sqrt-cooled", warmup=0.1, learning_rate=1)
    assert learning_rate(recipe, step, 100) == pytest.approx(share)
