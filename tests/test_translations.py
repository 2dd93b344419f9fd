import string

import pytest
from babel.messages.extract import extract_from_dir, extract_from_file
from babel.messages.pofile import read_po
from qgis.core import QgsProcessingException

from clearscene.core.language import set_language, tr
from helpers import ROOT


@pytest.fixture(autouse=True)
def english_afterwards():
    yield
    set_language("en")


def placeholders(text):
    return {(name, form) for _, name, form, _ in string.Formatter().parse(text) if name}


@pytest.mark.parametrize("locale", ["zh_CN", "zh_TW"])
def test_every_string_is_translated_and_compiled(locale):
    found = {m[2] for folder in ("algorithms", "core") for m in extract_from_dir(ROOT / folder, keywords={"tr": None})}
    found |= {m[1] for m in extract_from_file("python", ROOT / "plugin.py", {"tr": None})}
    with (ROOT / "i18n" / locale / "LC_MESSAGES/clearscene.po").open("rb") as file:
        catalogue = {message.id: message.string for message in read_po(file) if message.id and message.string}
    assert found == set(catalogue), "run make i18n and translate what is new"
    set_language(locale)
    for source, translation in catalogue.items():
        values = {name: 1 for name, _ in placeholders(source)}
        assert placeholders(translation) == placeholders(source)
        assert tr(source, **values) == translation.format(**values), "run make i18n"


@pytest.mark.parametrize(
    ("locale", "title"), [("zh-Hans", "云检测"), ("zh_Hant_TW", "雲偵測"), ("de", "Detect clouds")]
)
def test_a_tools_name_follows_qgiss_locale_names(provider, locale, title):
    set_language(locale)
    assert provider.algorithm("detectclouds").displayName() == title


def test_an_error_from_the_worker_is_translated(run, samples):
    set_language("zh_CN")
    with pytest.raises(QgsProcessingException, match="是本工具的输入"):
        run("despeckle", INPUT=samples["radar_before"], OUTPUT=samples["radar_before"])
