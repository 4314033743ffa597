"""Importing word lists and dictionaries, and saving related headwords, in the browser."""

from playwright.sync_api import expect

from testkit.browser import assert_accessible, navigate_to
from testkit.learner import Learner

WORD_LIST = """四级词汇
abandon [əˈbændən] vt.丢弃；放弃
leave [liːv] v.离开
left [left] n.左边
"""


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def choose_file(page, text, name="words.txt"):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.get_by_label("File").set_input_files(file)


def get_meanings(member):
    return {term["text"]: term["meaning"] for term in Learner(member).get_terms().values()}


def test_word_list_is_previewed_imported_and_undone(visit, server, ada, size):
    page = visit(f"{server.url}/app/#/vocabulary", ada, size, expected_errors=[400])
    click_button(page, "Import a word list")
    choose_file(page, 'pear,"green\n')
    expect(page.get_by_role("alert")).to_contain_text("Row 1 has a quotation mark")
    choose_file(page, WORD_LIST)
    first_row = page.get_by_role("region", name="Preview").get_by_role("row").nth(1)
    expect(first_row.get_by_role("cell")).to_have_text(["abandon", "vt.丢弃；放弃", "Learning"])
    expect(page.get_by_role("dialog")).to_contain_text("1 row will be skipped: 1")
    assert_accessible(page)
    assert get_meanings(ada) == {}
    click_button(page, "Import")
    expect(page.get_by_role("dialog")).to_contain_text("Added 3 words.")
    assert get_meanings(ada) == {"abandon": "vt.丢弃；放弃", "leave": "v.离开", "left": "n.左边"}
    click_button(page, "Undo the import")
    expect(page.get_by_role("heading", name="No words yet")).to_be_visible()


def test_earlier_import_is_undone_from_the_menu(desktop, ada):
    Learner(ada).save_term("heron", meaning="鹭")
    Learner(ada).import_words(WORD_LIST)
    navigate_to(desktop, "/vocabulary")
    click_button(desktop, "More for the vocabulary")
    desktop.get_by_role("menuitem", name="Undo the last import").click()
    expect(desktop.get_by_role("dialog")).to_contain_text("This deletes 3 words")
    click_button(desktop, "Undo the import")
    expect(desktop.get_by_role("main").get_by_role("listitem")).to_have_count(1)
    assert get_meanings(ada) == {"heron": "鹭"}


def test_dialog_keeps_related_words_apart_and_confirms_a_replacement(desktop, ada):
    def add_word(text, meaning):
        expect(desktop.get_by_role("dialog")).to_have_count(0)
        click_button(desktop, "Add a word")
        desktop.get_by_label("Word or phrase").fill(text)
        desktop.get_by_label("My meaning").fill(meaning)
        click_button(desktop, "Save")

    navigate_to(desktop, "/vocabulary")
    add_word("leave", "离开")
    add_word("left", "左边")
    add_word("leave", "假期")
    expect(desktop.get_by_role("dialog", name="Replace the meaning")).to_contain_text("离开")
    assert get_meanings(ada) == {"leave": "离开", "left": "左边"}
    click_button(desktop, "Replace")
    expect(desktop.get_by_role("main")).to_contain_text("假期")
    assert get_meanings(ada) == {"leave": "假期", "left": "左边"}


def test_reader_keeps_a_meaning_for_each_headword(desktop, ada):
    navigate_to(
        desktop, f"/books/read/{Learner(ada).create_chapter('Turn left and leave. She leaves.')}"
    )
    tokens = desktop.locator("article span")
    for text, meaning in [("left", "左边"), ("leave", "离开")]:
        tokens.get_by_text(text, exact=True).click()
        desktop.get_by_label("My meaning").fill(meaning)
        desktop.get_by_label("My meaning").press("Enter")
        expect(tokens.get_by_text(text, exact=True)).to_have_attribute("title", meaning)
    for _ in range(2):
        for text, meaning in [("left", "左边"), ("leave", "离开"), ("leaves", "离开")]:
            expect(tokens.get_by_text(text, exact=True)).to_have_attribute("title", meaning)
        desktop.reload()


def test_dictionary_is_previewed_and_its_replacement_is_undone(visit, server):
    Learner(server.admin).request_data("POST", "/dictionaries?name=Ferns", content="bracken,蕨\n")
    page = visit(f"{server.url}/admin/#/dictionaries", server.admin)
    click_button(page, "Import a dictionary")
    choose_file(page, "bracken /ˈbrækən/ n.欧洲蕨\nfrond n.蕨叶\n", "Ferns.txt")
    first_row = page.get_by_role("region", name="Preview").get_by_role("row").nth(1)
    expect(first_row.get_by_role("cell")).to_have_text(["bracken", "ˈbrækən", "n.欧洲蕨"])
    click_button(page, "Import")
    item = page.get_by_role("listitem").filter(has_text="Ferns")
    expect(item).to_contain_text("2 entries")
    click_button(page, "Undo the import of Ferns")
    click_button(page, "Undo the import")
    expect(item).to_contain_text("1 entry")
    click_button(page, "Delete Ferns")
    click_button(page, "Delete")
    expect(item).to_have_count(0)
