"""Every error and warning has a code, and the web app can translate those that the server sends."""

import ast
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from pkb.messages import get_parameter_name

PROJECT = Path(__file__).parents[1]
TRANSLATION_FILES = sorted(PROJECT.glob("web/src/api/translations/*.json"))
# Only a terminal shows the errors of these packages.
UNTRANSLATED = tuple(f"pkb/{name}/" for name in ("cli", "client", "operations", "supervisor"))


def iterate_calls():
    for path in (*PROJECT.glob("pkb/**/*.py"), *PROJECT.glob("services/**/*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call):
                yield path.relative_to(PROJECT).as_posix(), node


def find_code_and_template(call):
    for code, template in zip(call.args, call.args[1:], strict=False):
        if isinstance(code, ast.Constant) and isinstance(template, ast.TemplateStr):
            return code.value, template
    return None


@pytest.fixture(scope="module")
def calls():
    return list(iterate_calls())


@pytest.fixture(scope="module")
def parameters_by_code(calls):
    """For each code that the server sends, the parameter names of each call that uses it."""
    result = defaultdict(set)
    for path, call in calls:
        if not path.startswith(UNTRANSLATED) and (match := find_code_and_template(call)):
            code, template = match
            expressions = [v.str for v in template.values if isinstance(v, ast.Interpolation)]
            names = {*map(get_parameter_name, expressions), *(k.arg for k in call.keywords)}
            result[code].add(frozenset(names - {None, "retry_after", "headers"}))
    return result


@pytest.fixture(scope="module")
def translations():
    pairs = [pair for path in TRANSLATION_FILES for pair in json.loads(path.read_text()).items()]
    assert [code for code, count in Counter(code for code, _ in pairs).items() if count > 1] == []
    return dict(pairs)


def test_every_template_is_a_literal_that_follows_its_code(calls):
    """The other tests read only such calls."""
    coded = {id(match[1]) for _, call in calls if (match := find_code_and_template(call))}
    violations = [
        f"{path}:{call.lineno}"
        for path, call in calls
        if ast.unparse(call.func).endswith(("PkbError", "create_message", "HttpError"))
        and path not in ("pkb/errors.py", "services/gateway/pkb_gateway/http/error_handlers.py")
        and not any(id(argument) in coded for argument in call.args)
        and (len(call.args) != 2 or isinstance(call.args[1], ast.Constant | ast.JoinedStr))
    ]
    assert violations == []


def test_translated_codes_are_exactly_those_that_the_server_sends(parameters_by_code, translations):
    assert sorted(parameters_by_code.keys() - translations.keys()) == []
    assert sorted(translations.keys() - parameters_by_code.keys()) == []


def test_each_code_has_one_set_of_parameters(parameters_by_code):
    assert {code: sets for code, sets in parameters_by_code.items() if len(sets) > 1} == {}


def test_translations_are_chinese_and_use_only_existing_parameters(
    parameters_by_code, translations
):
    for code, translation in translations.items():
        assert re.search("[一-鿿]", translation), code
        for names in parameters_by_code.get(code, ()):
            assert set(re.findall(r"\{(\w+)\}", translation)) <= names, code
