from types import SimpleNamespace

import pytest

from fpguard.attack.methods import METHODS, AttackSettings, build_rewriters
from fpguard.attack.rewriter import surrogate_of
from fpguard.base.errors import InputError
from fpguard.models.attributor import Profile
from tests.synthetic import AUTHORS, make_corpus
from tests.tiny_models import ScriptedGenerator

CORPUS = make_corpus(12)
CHAT_METHODS = [name for name, method in METHODS.items() if "generator" in method.uses and name != "student"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"method": "edit"}, "no method 'edit'. Choose from edits"),
        ({"model": "m"}, "`model` has no effect on edits"),
        ({"seed": 3}, "`seed` has no effect on edits"),
        ({"teacher": {"bank": "b"}}, "`teacher.bank` has no effect on edits"),
        ({"method": "unicode", "surrogate": "s"}, "`surrogate` has no effect on unicode"),
        ({"method": "dipper", "generator": {"backend": "vllm"}}, "`generator.backend` has no effect"),
        ({"method": "planner"}, "Name one with --model"),
        ({"method": ["planner", "dipper"], "model": "m"}, "one at a time"),
        ({"method": "teacher", "model": "m", "teacher": {"seed": 1}}, "set `seed` instead"),
        ({"rounds": 0}, "rounds"),
        ({"colour": 1}, "not a known key"),
    ],
)
def test_a_wrong_or_idle_setting_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        AttackSettings.parse(values)


@pytest.mark.parametrize(
    ("method", "table"),
    [
        ("teacher",) * 2,
        ("planner", "prompted"),
        ("planner", "generator"),
        ("dipper",) * 2,
        ("tinystyler",) * 2,
    ],
)
def test_an_unknown_key_in_a_table_is_refused(method, table):
    settings = AttackSettings.parse({"method": method, "model": "m", table: {"colour": 1}})
    with pytest.raises(InputError, match="`colour` is not a known key"):
        build_rewriters(settings, CORPUS)


def test_settings_survive_being_saved():
    settings = AttackSettings(method=("edits", "five-shot"), model="m", seed=2, prompted={"max_tokens": 9})
    assert AttackSettings.parse(settings.model_dump(mode="json")) == settings


def test_methods_have_their_own_names_and_share_their_parts(monkeypatch):
    loads = []
    monkeypatch.setattr(
        "fpguard.models.generators.loading.load_generator",
        lambda settings: loads.append(settings.model) or ScriptedGenerator(str),
    )
    names = ("edits", "unicode", *CHAT_METHODS)
    built = dict(zip(names, build_rewriters(AttackSettings(method=names, model="m"), CORPUS), strict=True))
    assert tuple(rewriter.name for rewriter in built.values()) == names
    assert len({rewriter.identity for rewriter in built.values()}) == len(names)
    assert loads == ["m"]
    assert surrogate_of(built["edits"]).profile.labels == AUTHORS
    assert surrogate_of(built["edits"]) is surrogate_of(built["teacher"])
    assert surrogate_of(built["planner"]) is None


def test_a_remote_service_is_never_a_surrogate(monkeypatch):
    remote = SimpleNamespace(profile=Profile("service", AUTHORS, "id", searchable=False))
    monkeypatch.setattr("fpguard.models.loading.load_attributor", lambda spec: remote)
    with pytest.raises(InputError, match="never searches against"):
        build_rewriters(AttackSettings(surrogate="service"), CORPUS)
