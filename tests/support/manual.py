"""The examples in the manual, so that tests run them as they are printed."""

import re

from places import PROJECT

PAGES = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md"]
PAGES += [f"{part}/README.md" for part in ("notebooks", "helpers", "data", "tests")]


def examples(page, language):
    text = (PROJECT / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


def commands(page):
    lines = "".join(examples(page, "sh")).splitlines()
    return [line.split("#")[0].strip() for line in lines]
