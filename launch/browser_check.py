"""Opens reports in Chromium at phone and desktop width: python -m launch.browser_check RUN_FOLDER ...

Each page must show its answer without scrolling, fit the width, raise no error and ask for nothing.
Its rows, if it ranks any, must be found by a search and sorted by a click. Chromium must be on the PATH.
"""

import argparse
import shutil
import time
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from launch.script import plain_errors
from poison_jax import PoisonJaxError, ScanResult, TraceResult, load_result

SCREENS = {"phone": (390, 844), "desktop": (1280, 800)}


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise PoisonJaxError(fault)


def _check_rows(page: Page, folder: Path) -> None:
    result = load_result(folder)
    if not isinstance(result, ScanResult | TraceResult):
        return
    rows, first = result.to_frame(), page.locator("#rows tbody td").first
    for wanted in rows["row"].min(), rows["row"].max():
        page.get_by_role("button", name="Row").click()
        _require(first.inner_text() == str(wanted), f"sorting by row does not bring row {wanted} to the top")
    text = rows.iloc[-1, 2]
    page.fill("#search", text.partition("\n")[0].upper())
    cells = page.locator("#rows tbody td").all_text_contents()
    _require(text in cells, "a search does not find the last row, as the text that it is")


def check(browser: Browser, folder: Path, screen: str, pictures: Path | None) -> str:
    (width, height), faults = SCREENS[screen], list[str]()
    page, address = (
        browser.new_page(viewport={"width": width, "height": height}),
        (folder / "report.html").resolve().as_uri(),
    )
    page.on(
        "request", lambda r: None if r.url == address or r.url.startswith("data:") else faults.append(r.url)
    )
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    start = time.perf_counter()
    page.goto(address)
    opened, answer = time.perf_counter() - start, page.locator(".verdict strong").bounding_box()
    if pictures:
        page.screenshot(
            path=pictures / f"{folder.name}-{screen}.png",
            full_page=True,
            clip={"x": 0, "y": 0, "width": width, "height": 2 * height},
        )
    _require(answer and answer["y"] + answer["height"] <= height, "the answer is not on the first screen")
    _require(page.evaluate("document.documentElement.scrollWidth") <= width, "the page scrolls sideways")
    _check_rows(page, folder)
    _require(not faults, f"the page asked for or logged {faults}")
    page.close()
    return f"{folder}, {screen}: passed; opened in {opened:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--pictures", type=Path, help="a folder for screenshots")
    flags = parser.parse_args()
    with plain_errors(), sync_playwright() as playwright:
        _require(
            chromium := shutil.which("chromium") or shutil.which("google-chrome"),
            "Chromium is not on the PATH",
        )
        browser = playwright.chromium.launch(executable_path=chromium)
        for folder in flags.folders:
            for screen in SCREENS:
                print(check(browser, folder, screen, flags.pictures), flush=True)


if __name__ == "__main__":
    main()
