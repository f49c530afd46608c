"""One assertion for a user's own tests."""

from collections.abc import Sequence

from cosim.base.errors import InputError
from cosim.results.result import Result
from cosim.scenario.toml.reader import Overrides, Source
from cosim.workflows.compare import compare


def assert_agrees(
    scenario: Source, *, models: Sequence[str] | None = None, overrides: Overrides | None = None
) -> Result:
    """Compare, and fail with the explanation unless every tolerance and expectation holds."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    result = compare(scenario, models=models, overrides=overrides)
    if not any(check.own_key.startswith("tolerance.") for check in result.checks):
        raise InputError(
            f"{result.scenario} has no tolerance to meet. Add a table [tolerance.exact]."
        )
    if result.passed:
        return result
    explanation = compare(scenario, models=models, overrides=overrides, explain=True).explanation
    raise AssertionError(
        "\n".join([result.verdict, *(explanation.sentences if explanation else ())])
    )
