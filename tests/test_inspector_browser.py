"""The inspector in a real JupyterLab, used as a student would."""

import pytest
from inspector_lab import CHROMIUM, command, running, settled

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no Chromium or Chrome is on the PATH")

TYPED = "<script>window.ran = true</script> costs $5 or $6. "
LABEL = "<b>$GER$</b>"
CODE = f"""
from nli_helpers import evaluate, load_corpus
from nli_helpers.display.inspector import inspect

demo = load_corpus("demo:440")
demo = demo.with_columns(
    text={TYPED!r} + demo.table["text"], l1=demo.table["l1"].replace("GER", {LABEL!r})
)
splits = {{"seen": "cv:2", "unseen": "prompt:P5"}}
inspect({{name: evaluate("baseline-2017", demo, split) for name, split in splits.items()}})
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def lab(folder):
    with running(CODE, folder) as page:
        page.set_default_timeout(30_000)
        yield page


@pytest.fixture
def page(lab):
    """With the first result's essays that were rightly called `LABEL`."""
    for menu in ("Minus", "System", "Prompt", "Show", "Order"):
        lab.get_by_label(menu, exact=True).select_option(index=0)
        settled(lab)
    lab.get_by_label(f"{LABEL} predicted as {LABEL}").click()
    lab.get_by_text("This essay").click()
    settled(lab)
    return lab


@pytest.fixture(scope="module")
def table():
    from nli_helpers import load_corpus

    return load_corpus("demo:440").table.set_index("id")


def shown_essay(page, table):
    settled(page)
    essay = table.loc[page.locator(".nli-essay .nli-note").inner_text().split()[1]]
    assert page.locator(".nli-text").text_content() == TYPED + essay["text"]
    return essay


def test_a_click_on_the_matrix_shows_an_essay_of_that_cell(page, table):
    first = shown_essay(page, table)
    assert first["l1"] == "GER" and page.locator(".nli-text mark").count()
    assert page.evaluate("window.ran") is None
    assert page.locator(".nli-list h4").inner_text().startswith(f"{LABEL} predicted as {LABEL}")
    page.get_by_role("button", name="Next", exact=True).click()
    assert shown_essay(page, table).name != first.name
    page.get_by_text("Features of the cell").click()
    assert "language" in page.locator(".nli-features table").inner_text()


def test_the_keyboard_reaches_cells_and_essays(page, table):
    page.get_by_label(f"{LABEL} predicted as {LABEL}").focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    first = shown_essay(page, table)
    assert first["l1"] == "ARA"
    for key in ["Tab"] * 4 + ["ArrowDown"]:  # past the three export buttons
        page.keyboard.press(key)
    assert shown_essay(page, table).name != first.name


def test_a_difference_is_shown_and_exported(page):
    page.get_by_label("Minus").select_option(label="unseen")
    page.get_by_label("Order").select_option(index=1)
    settled(page)
    assert "seen minus unseen" in page.locator(".nli-matrix").inner_text()
    assert page.locator(".nli-list h4").count()
    with page.expect_download() as download:
        page.get_by_label("Save matrix.csv").click()
    assert "beyond chance" in download.value.path().read_text(encoding="utf-8")


def test_the_saved_notebook_has_the_static_form_and_no_essay(page, table, folder):
    assert page.locator(".nli-static").count() and page.locator(".nli-static").is_hidden()
    command(page, "@jupyter-widgets/jupyterlab-manager:saveWidgetState")
    command(page, "docmanager:save")
    saved = (folder / "inspect.ipynb").read_text(encoding="utf-8")
    assert "image/png" in saved and "largest confusions" in saved and len(saved) < 300_000
    assert not any(text[:30] in saved for text in table["text"])
