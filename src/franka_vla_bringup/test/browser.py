"""Chromium without a screen, which reaches nothing but loopback."""

import io
import os
import shutil
from contextlib import contextmanager

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

FLAGS = (
    "--headless", "--enable-unsafe-swiftshader", "--no-first-run", "--disable-quic",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)  # fmt: skip


class Browser(webdriver.Chrome):
    def until(self, condition):
        return WebDriverWait(self, 120, 0.2).until(lambda _: condition())

    @property
    def text(self):
        return self.execute_script("return document.body.innerText")

    def all(self, selector):
        return self.find_elements("css selector", selector)

    def picture(self):
        return np.asarray(Image.open(io.BytesIO(self.get_screenshot_as_png())).convert("RGB"))


@contextmanager
def opened(url, size=(1200, 700)):
    options, driver = webdriver.ChromeOptions(), shutil.which("chromedriver")
    assert driver, "Install chromium and chromium-driver, as `make test` does."
    options.binary_location = shutil.which("chromium") or ""
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (
        *FLAGS,
        "--window-size={},{}".format(*size),
        *["--no-sandbox"] * (not os.geteuid()),
    ):
        options.add_argument(flag)
    with Browser(options, webdriver.ChromeService(driver)) as browser:
        browser.get(url)
        yield browser
