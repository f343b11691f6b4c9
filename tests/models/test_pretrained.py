import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, XLNetConfig

from fpguard.base.errors import ModelError
from fpguard.models.neural.pretrained import PretrainedAttributor
from tests.synthetic import make_corpus
from tests.tiny_models import make_tokenizer, save_classifier

TEXTS = [
    *(text.text[: 40 * n] for n, text in enumerate(make_corpus(1), 1)),
    "Hi",
    " zero\u200bwidth </s> <pad> [SEP] <|endoftext|>",
    "long " * 200,
]


def each_alone(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    logits = [model(**tokenizer(text, truncation=True, return_tensors="pt")).logits for text in TEXTS]
    return pytest.approx(torch.cat(logits).softmax(dim=1).detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("arch", ["roberta", "deberta", "gpt2"])
def test_a_batch_is_scored_as_transformers_scores_each_text_alone(tmp_path, arch):
    scores = PretrainedAttributor(save_classifier(tmp_path, arch, initializer_range=0.3)).score(TEXTS)
    assert scores.probabilities == each_alone(tmp_path)
    assert not scores.abstained.any()
    assert scores.unread == pytest.approx([0] * 5 + [1 - (512 if arch == "gpt2" else 510) / 1000])


def test_a_model_that_minds_padding_and_token_types_is_scored_as_it_is(tmp_path):
    tokenizer = make_tokenizer(("$A <cls>:2", "$A $B:1 <cls>:2"), pad_token="<pad>", cls_token="<cls>")
    tokenizer.save_pretrained(tmp_path)
    inputs = ["input_ids", "token_type_ids", "attention_mask"]
    AutoTokenizer.from_pretrained(tmp_path, model_input_names=inputs).save_pretrained(tmp_path)
    config = XLNetConfig(
        vocab_size=len(tokenizer), d_model=16, n_layer=1, n_head=2, d_inner=16, initializer_range=0.3
    )
    torch.manual_seed(0)
    AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
    assert PretrainedAttributor(tmp_path).score(TEXTS).probabilities == each_alone(tmp_path)


def test_relative_positions_set_no_limit(tmp_path):
    save_classifier(tmp_path, "deberta", initializer_range=0.3)
    AutoTokenizer.from_pretrained(tmp_path, model_max_length=10**30).save_pretrained(tmp_path)
    scores = PretrainedAttributor(tmp_path).score(TEXTS)
    assert scores.probabilities == each_alone(tmp_path) and scores.unread is None


def test_positions_limit_a_tokenizer_that_states_no_limit(tmp_path):
    save_classifier(tmp_path, max_position_embeddings=34)
    AutoTokenizer.from_pretrained(tmp_path, model_max_length=10**30).save_pretrained(tmp_path)
    assert PretrainedAttributor(tmp_path).score(["x" * 60, "\ud800"]).unread == pytest.approx([0.5, 0])


@pytest.mark.parametrize(
    ("labels", "message"),
    [(None, "lacks 4 of the weights"), (["score"], "not a label"), ("aab", "same label")],
)
def test_a_model_that_cannot_name_authors_is_refused(tmp_path, labels, message):
    with pytest.raises(ModelError, match=message):
        PretrainedAttributor(save_classifier(tmp_path, labels=labels))


def test_nan_weights_name_nobody(tmp_path):
    attributor = PretrainedAttributor(save_classifier(tmp_path))
    attributor.classifier.head().bias.data.fill_(torch.nan)
    with pytest.raises(ModelError, match="NaN"):
        attributor.score(TEXTS[:1])
