"""Locators and user actions for the web app's English interface."""

from playwright.sync_api import expect

from testkit.member import PASSWORD

# A toast is removed after 3 seconds, so a locator that polls for it can miss it.
RECORD_TOASTS_SCRIPT = """
    window.toastTexts = new Set();
    new MutationObserver(() => {
        for (const toast of document.querySelectorAll(".toasts p"))
            toastTexts.add(toast.textContent);
    }).observe(document, { childList: true, subtree: true });
"""


def get_button(parent, name):
    return parent.get_by_role("button", name=name, exact=True)


def wait_for_toast(page, text):
    """Wait until a toast with `text` has been displayed since the previous call."""
    page.wait_for_function("text => toastTexts.delete(text)", arg=text)


def log_in(page, name, password=PASSWORD):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    get_button(page, "Log in").click()


def activate_account(page):
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Repeat the password").fill(PASSWORD)
    get_button(page, "Activate").click()
    expect(page.get_by_role("navigation", name="Main")).to_be_visible()


def click_account_menu_item(page, item):
    page.get_by_role("navigation").get_by_role("button").click()
    page.get_by_role("menuitem", name=item).click()


def click_action_menu_item(page, name, item):
    get_button(page, f"Actions for {name}").click()
    page.get_by_role("menuitem", name=item).click()


def click_dialog_button(page, button_name):
    get_button(page.get_by_role("dialog"), button_name).click()


def add_files(page, files):
    """`files` maps names to text or bytes."""
    with page.expect_file_chooser() as dialog:
        get_button(page, "Add files").click()
    contents = {n: c.encode() if isinstance(c, str) else c for n, c in files.items()}
    dialog.value.set_files([{"name": n, "mimeType": "", "buffer": c} for n, c in contents.items()])


def create_invitation_link(page):
    """Return a new link for readers. `page` must display the collection's members."""
    get_button(page, "Invite by link").click()
    click_dialog_button(page, "Create the link")
    link = page.get_by_label("Invitation link", exact=True).input_value()
    click_dialog_button(page, "Done")
    return link


def get_file_rows(page):
    return page.get_by_role("list", name="Library").get_by_role("listitem")


def get_file_row(page, name):
    return get_file_rows(page).filter(has=page.get_by_role("link", name=name, exact=True))


def submit_search(page, query):
    page.get_by_role("searchbox", name="Search").fill(query)
    page.keyboard.press("Enter")


def get_results(page):
    return page.get_by_role("list", name="Results").get_by_role("listitem")


def wait_for_search(page):
    """Wait until the current query's results and answer are complete.

    Until then, the previous query's results are displayed, and the answer moves them as it grows.
    """
    expect(get_results(page).first).to_be_visible()
    busy_search_button = page.get_by_role("search").locator("[aria-busy]")
    expect(busy_search_button.or_(get_button(page, "Stop"))).to_have_count(0)


def run_search(page, query):
    submit_search(page, query)
    wait_for_search(page)


def open_result(page, filename):
    """Open the top result from `filename`, and return the viewer's locator."""
    wait_for_search(page)
    get_results(page).get_by_role("link", name=filename).first.click()
    source = page.get_by_role("region", name="Source")
    expect(source.get_by_role("heading", level=2)).to_have_text(filename)
    return source


def read_clipboard(page, notice="Copied"):
    """Return the clipboard's text by pasting it, because plain HTTP has no clipboard API."""
    wait_for_toast(page, notice)
    field = page.evaluate_handle(
        """() => (document.querySelector("[role=dialog]") ?? document.body)
            .appendChild(document.createElement("textarea"))"""
    ).as_element()
    field.press("ControlOrMeta+v")
    text = field.input_value()
    field.evaluate("field => field.remove()")
    return text
