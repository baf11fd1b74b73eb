"""The manual's links lead somewhere, and the flags and routes that it shows exist."""

import functools
import re
import subprocess

from support.daemon import BINARY, ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "kernels/README.md",
         *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```.*?\n(.*?)^```", re.S | re.M)
FLAG = re.compile(r"(?<!\S)--?[a-zA-Z][\w-]*")
ROUTE = re.compile(r"(?:\b(GET|POST|PATCH|DELETE) (?!-)|\$api/|(?=\$rx/)|(?=/api/v1/))"
                   r"([\w$/.-]+)(?:\?([^\s\"']*))?")


def prose(page):
    return FENCED.sub("", page.read_text())


def code(page):
    """Each line of the page's code blocks, and each span of code in its text."""
    blocks = "".join(FENCED.findall(page.read_text()))
    return blocks.replace("\\\n", " ").splitlines() + re.findall(r"`([^`]+)`", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and anchor of each relative link."""
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@functools.cache
def help_of(*command):
    return subprocess.run([BINARY, *command, "--help-all"], text=True, stdout=subprocess.PIPE,
                          check=True).stdout


def flags_of(*command):
    flags = set()
    for negatable, name in re.findall(r"^  -(-\[no-\])?([\w-]+)", help_of(*command), re.M):
        flags |= {f"--{name}", f"--no-{name}"} if negatable else {f"-{name}"}
    return flags


def test_every_link_resolves():
    broken = [f"{page.name}: {target}#{anchor}" for page in PAGES for target, anchor in links(page)
              if not target.exists() or (anchor and anchor not in anchors(target))]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert set((ROOT / "docs").rglob("*.md")) - linked == set()


def test_every_command_line_has_only_its_commands_flags():
    program = re.compile(r"(?:^|\$ |\| |sudo |=\S+ )(?:(?:build/)?spectrumd|scripts/run)"
                         r"(?: ([a-z]+))?( [^|#]*|$)")
    shown = [(page.name, command.split(), flag) for page in PAGES for line in code(page)
             for command, rest in program.findall(line) for flag in FLAG.findall(rest)]
    assert len(shown) > 30
    assert [(page, flag) for page, command, flag in shown if flag not in flags_of(*command)] == []


def test_every_flag_in_the_text_exists():
    commands = re.findall(r"^  ([a-z]+) ", help_of(), re.M)
    known = flags_of().union(*map(flags_of, commands))
    # The development page names the flags of other tools too.
    shown = [(page.name, flag) for page in PAGES if page.name != "development.md"
             for flag in re.findall(r"`(--\w[\w-]*)", prose(page))]
    assert len(shown) > 10
    assert [(page, flag) for page, flag in shown if flag not in known] == []


def is_described(api, method, path, query):
    path = path.replace("$rx", "receivers/ID")
    path = path if path.startswith("/") else f"/api/v1/{path}"
    for template, item in api["paths"].items():
        if not re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            continue
        names = set()
        for parameter in (p for verb in item.values() for p in verb.get("parameters", [])):
            if "$ref" in parameter:
                parameter = api["components"]["parameters"][parameter["$ref"].split("/")[-1]]
            names.add(parameter["name"])
        return (not method or method.lower() in item) and set(re.findall(r"(\w+)=", query)) <= names
    return False


def test_every_route_and_its_parameters_exist(serve):
    api = serve("--source", "demo").get("openapi.json")
    # The development page shows the route of a feature that the reader is to add.
    pages = [page for page in PAGES if page.name != "development.md"]
    shown = [(page.name, *route) for page in pages for line in code(page)
             if not line.startswith("rx=") and line != "/api/v1/" for route in ROUTE.findall(line)]
    assert len(shown) > 30
    assert [route for route in shown if not is_described(api, *route[1:])] == []
