"""The review page, in headless Chromium, by keyboard. QODERSBX_TEST_SHOTS names a folder for
screenshots."""

import os
import shutil

import pytest
from support.service import Service
from support.settings import inline, ours
from support.waiting import wait_until
from test_tasks import project, work

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.heavy
MARKUP = "<img src=x onerror=document.title=1>"


class Browser:
    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        for word in ("headless", "no-sandbox", "window-size=1200,800", f"user-data-dir={folder}"):
            options.add_argument(f"--{word}")
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def ask(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def see(self, text):
        wait_until(lambda: text in self.ask("document.body.innerText"), text, 30)
        wait_until(lambda: self.ask("document.getElementById('apply').ariaDisabled") != "true")

    def choose(self, label):
        for _ in range(40):
            if (
                self.ask(
                    "document.activeElement.matches('button') && "
                    "document.activeElement.firstChild.data"
                )
                == label
            ):
                return self.press(webdriver.Keys.ENTER)
            self.press(webdriver.Keys.TAB)
        pytest.fail(f"Tab does not reach {label}")

    def shoot(self, name):
        """Returns the background's colours, in light and in dark."""
        colours = []
        for scheme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            colours.append(self.ask("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("QODERSBX_TEST_SHOTS"):
                self.driver.save_screenshot(f"{folder}/{name}-{scheme}.png")
        return colours


@pytest.fixture
def browser(tmp_path, isolated):
    made = Browser(tmp_path)
    yield made
    made.driver.quit()


def test_from_login_to_apply(box, browser):
    project(box)
    script = f"""
        sed -i 's/line 12/the task/' src/a.txt; rm README; mkdir .vscode; touch .vscode/x
        printf '<script>document.title=2</script>\\342\\200\\256\\n' > '{MARKUP}'
    """
    work(box, script, "login").ok()
    work(box, "mkdir many; for n in $(seq 1000); do seq 20 > many/$n; done", "many").ok()
    service = Service(box, *inline(ours(checks=["echo 12 tests passed"])))
    browser.driver.get(service.url)
    browser.press("ada", webdriver.Keys.TAB, "wrong", webdriver.Keys.ENTER)
    browser.see("is wrong")
    assert len(set(browser.shoot("login"))) == 2
    browser.press(webdriver.Keys.TAB, service.token, webdriver.Keys.ENTER)
    browser.see("1,000 changes")

    browser.choose("login")
    for text in ("+the task", MARKUP, "</script>\\u{202e}", "Not applied"):
        browser.see(text)
    assert browser.driver.title.startswith("qodersbx")
    browser.choose("Run checks")
    browser.see("passed 1 check")
    browser.shoot("task")
    work(box, "touch unseen", "login").ok()
    browser.choose("Apply")
    browser.see("changed since it was shown")
    assert (box.workspace / "README").exists()
    browser.choose("Refresh")
    browser.see("unseen")
    browser.choose("Apply")
    browser.see("Applied 4 changes")
    browser.see("12 tests passed")
    assert "the task" in (box.workspace / "src/a.txt").read_text()

    browser.driver.refresh()
    browser.see("1,000 changes")
    browser.choose("many")
    browser.see("1000 added")
    browser.choose("Drop")
    browser.shoot("drop")
    browser.choose("Keep it")
    browser.press("j", "j")
    assert browser.ask("document.activeElement.innerText").endswith("many/10")
    browser.driver.find_element("id", "drop").send_keys(webdriver.Keys.ENTER)
    browser.choose("Drop it")
    browser.see("Dropped many")
    fetched = browser.ask("performance.getEntriesByType('resource').map(each => each.name)")
    assert all(url.startswith(service.url) for url in fetched)
    assert [task["name"] for task in box.cli("task", "list", "--json").json()] == ["login"]
