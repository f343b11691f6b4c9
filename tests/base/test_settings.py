import pytest

from fpguard.base.errors import InputError
from fpguard.base.settings import read_toml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_policies_and_recipes_open_as_windows_saves_them(tmp_path, encoding, newline):
    path = tmp_path / "gate.toml"
    path.write_text('# Zoë’s limits\n[limits]\n"Zoë" = 0.2\n', encoding, newline=newline)
    assert read_toml(path) == {"limits": {"Zoë": 0.2}}


def test_bad_toml_names_its_line(tmp_path):
    (tmp_path / "gate.toml").write_text("\nmax_asr = 30%\n")
    with pytest.raises(InputError, match=r"gate\.toml is not valid TOML.*line 2"):
        read_toml(tmp_path / "gate.toml")
