"""A result folder without the cost of a real report."""

from dataclasses import replace

from cosim.results.folder import saving, write_report, write_runs


def save(result, folder, report):
    with saving(result, folder) as new:
        write_runs(result, new)
        write_report(report, new)
    return replace(result, folder=folder)
