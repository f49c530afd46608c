"""The manual's links lead somewhere, and its commands do what it says."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from cosim.base.registry import scenario_files, study_files
from cosim.cli import main, parser_of
from cosim.scenario.toml.reader import load_scenario
from cosim.scenario.toml.team import load_any
from cosim.workflows.study.reader import read_plan

ROOT = Path(__file__).resolve().parent.parent
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]
# The pages of one entry run in one folder, in order.
TUTORIALS = ["first-run", "validation"]
TUTORIALS += [
    pytest.param(p, marks=pytest.mark.slow) for p in ("design", "published-robots", "hardware")
]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PLACEHOLDER = re.compile(r"\[-|\.\.\.|…|\b(SCENARIO|STUDY|FILE|DIR|NAME|COMMAND)\b")


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page):
    return FENCED.findall(text_of(page))


def prose(page):
    return FENCED.sub("", text_of(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link or image, as its file and its anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            name, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / name if name else ROOT / page).resolve(), anchor


def command_lines(page):
    fenced = (line for _, text in blocks(page) for line in text.replace("\\\n", "").splitlines())
    indented = (line for line in prose(page).splitlines() if line.startswith("    "))
    return [line.strip() for line in (*fenced, *indented) if re.match(r"\s*cosim [a-z]", line)]


def scenario_blocks():
    for page in PAGES:
        for language, text in blocks(page):
            if language == "toml" and re.search(r"^(robot|scenario) = ", text, re.MULTILINE):
                yield pytest.param(text, id=page)


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = [
        (file, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_leads_to_every_page():
    linked = {file for file, _ in links("docs/README.md")}
    assert [page for page in PAGES if ROOT / page not in linked and "README" not in page] == []


def test_source_files_that_pages_name_exist():
    pattern = r"`((?:cosim|tests|benchmarks|examples)/[\w/.]*)`"
    named = {name for page in PAGES for name in re.findall(pattern, prose(page))}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_architecture_names_every_package():
    packages = [file.parent.name for file in (ROOT / "cosim").glob("*/__init__.py")]
    assert packages
    assert [p for p in packages if f"`cosim/{p}/`" not in text_of("docs/architecture.md")] == []


@pytest.mark.parametrize("page", [page for page in PAGES if command_lines(page)])
def test_command_lines_parse_and_name_what_exists(page):
    written = re.findall(r"^# (\S+\.toml)$", text_of(page), re.MULTILINE)
    # An example that the page has the reader install brings scenarios of its own.
    for package in re.findall(r"pip install \S*(examples/\w+)", text_of(page)):
        project = tomllib.loads(text_of(f"{package}/pyproject.toml"))["project"]
        for prefix, module in project["entry-points"]["cosim.scenarios"].items():
            files = (ROOT / package / module).glob("*.toml")
            written += [f"{prefix}/{file.stem}" for file in files]
    for line in command_lines(page):
        if PLACEHOLDER.search(line):
            continue
        _, command, *arguments = shlex.split(line, comments=True)
        options = vars(parser_of(command).parse_args(arguments))
        for key, built_in in (("scenario", scenario_files()), ("study", study_files())):
            name = options.get(key)
            if name and not re.fullmatch(r"results/[\w-]+/scenario\.toml", name):
                assert name in [*built_in, *written] or (ROOT / name).is_file(), line


def test_commands_and_flags_in_sentences_and_synopses_exist():
    mentions = [
        (page, mention)
        for page in PAGES
        for mention in re.findall(r"`(cosim [a-z][^`]*)`", prose(page)) + command_lines(page)
    ]
    assert mentions
    for page, mention in mentions:
        known = re.findall(r"--[\w-]+", parser_of(mention.split()[1]).format_help())
        assert set(re.findall(r"--[\w-]+", mention)) <= set(known), (page, mention)


def test_built_in_names_exist():
    known = {*scenario_files(), *study_files()}
    robots = "|".join({name.split("/")[0] for name in known})
    pattern = rf"""[`" ]((?:{robots})/[a-z0-9-]+)[`" \n]"""
    named = {name for page in PAGES for name in re.findall(pattern, text_of(page))}
    assert named
    assert named - known == set()


@pytest.mark.parametrize("page", [page for page in PAGES if "```toml" in text_of(page)])
def test_toml_blocks_are_toml(page):
    assert all(tomllib.loads(text) for language, text in blocks(page) if language == "toml")


@pytest.mark.parametrize("text", list(scenario_blocks()))
def test_a_whole_scenario_or_study_loads(text, tmp_path):
    keys = tomllib.loads(text)
    file = tmp_path / "typed.toml"
    file.write_text(text, "utf-8")
    if "scenario" in keys:
        assert read_plan(file, {}).point_count
    elif "robots" in keys and "format" in keys:
        assert len(load_any(file).members) == len(keys["robots"])
    elif keys.get("robot") == "arm/robot.urdf":
        # The page leaves the URDF to its reader: any with these two joints will do.
        urdf = text_of("examples/furuta/furuta.urdf")
        names = iter(("shoulder", "elbow"))
        urdf = re.sub(r'<joint name="\w+"', lambda _: f'<joint name="{next(names)}"', urdf)
        (tmp_path / "arm").mkdir()
        (tmp_path / "arm/robot.urdf").write_text(urdf, "utf-8")
        assert load_scenario(file).robot.inputs
    elif "format" in keys and "." not in keys["robot"]:
        assert load_scenario(file).robot.measurements
    else:
        pytest.skip("a fragment, or it needs the reader's own files")


@pytest.mark.parametrize("pages", TUTORIALS)
@pytest.mark.slow
def test_a_tutorial_runs_word_for_word(pages, tmp_path, monkeypatch, capsys):
    """`sh` and `python` blocks run, and a `toml` block headed by a file's name is saved.

    A `text` block quotes the last command's output, or holds a command too slow or interactive
    to run here.
    """
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, text in (b for page in pages.split() for b in blocks(f"docs/{page}.md")):
        if language == "python":
            exec(text, {})
        elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", text)):
            Path(name[1]).write_text(text, "utf-8")
        elif language == "text" and not text.startswith("cosim "):
            for line in text.splitlines():
                assert " ".join(line.split()) in printed
        elif language == "sh":
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program == "python":
                    runpy.run_path(*arguments, run_name="__main__")
                    continue
                stated = re.search(r"# exits (\d)", line)
                status = int(stated[1]) if stated else 0
                assert (program, main(arguments)) == ("cosim", status), line
                printed = " ".join(capsys.readouterr().out.split())
    assert printed
