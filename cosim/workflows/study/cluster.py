"""Runs on a Dask cluster. Each of its workers rebuilds the study's files in a folder of its own."""

import os
import shutil
import tempfile
import threading
import uuid
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cosim.base.errors import InputError
from cosim.base.versions import versions
from cosim.control.plugins import blame
from cosim.scenario.scenario import ENGINE
from cosim.workflows.study.preflight import CheckedStudy
from cosim.workflows.study.sources import with_texts
from cosim.workflows.study.trial import Finding, Trial, read_any
from cosim.workflows.study.workers import Workers

_CONNECT_TIMEOUT = 10  # [s] for a scheduler to answer, and for it to have a worker
_QUEUED = 64  # runs at least, so that workers which join later find some
_MISSING = ("FileNotFoundError", "ModuleNotFoundError")


class _StudyFiles(NamedTuple):
    """A study's files, for the cluster's workers. Paths are those of the sending machine."""

    name: str
    files: Mapping[str, bytes]
    working_folder: str
    scenario_folder: str
    versions: Mapping[str, str]


class Cluster:
    def __init__(self, address: str, study: CheckedStudy, jobs: int | None) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                '--scheduler needs Dask: pip install "pybullet-cosim[cluster]".'
            ) from None
        try:
            files = {str(path): path.read_bytes() for path in study.files}
        except OSError as error:
            raise InputError(f"{error.filename} could not be read: {error.strerror}.") from None
        self._name, self._closed, self._reading = uuid.uuid4().hex, False, threading.Lock()
        folders = str(Path.cwd()), str(study.plan.scenario.folder)
        sent = _StudyFiles(self._name, files, *folders, versions())
        remedy = "Give the address of a running Dask scheduler, such as tcp://127.0.0.1:8786."
        if not address.strip():
            raise InputError(f"--scheduler is empty. {remedy}")
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_TIMEOUT, set_as_default=False
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"--scheduler {address}: {blame(error)}. {remedy}") from None
        self.slots = jobs or max(_QUEUED, 2 * sum(self._client.nthreads().values()))
        # A task, unlike scattered data, outlives the worker that first held it.
        self._files = self._client.submit(_Opaque(sent), key=f"cosim-files-{self._name}")
        try:
            self._await_a_worker()  # after that task, which prompts an adaptive cluster to grow
        except BaseException:
            self.close()
            raise

    def _await_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT)
        except TimeoutError:
            address = self._client.scheduler.address
            raise InputError(
                f"the cluster at {address} has had no workers for {_CONNECT_TIMEOUT:g} s. Start "
                f"some, as with `dask worker {address}`, and run the study again."
            ) from None

    def attempt(self, trial: Trial) -> Finding:
        key = f"cosim-run-{uuid.uuid4().hex}"
        try:
            future = self._client.submit(_Opaque(trial).attempt, self._files, key=key)
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=_CONNECT_TIMEOUT)
                if not future.done():
                    self._await_a_worker()
            finding: Finding = future.result()
        except Exception as error:
            if self._closed:
                raise CancelledError from None
            if self._client.status != "running":
                raise InputError("the scheduler was lost. Run the study again to resume.") from None
            if isinstance(error, InputError):
                raise
            return Finding("error", f"the cluster could not run it: {blame(error)}")
        if self._lacked_a_file(trial, finding):
            remedy = "If it lacks a file, list that under `files`."
            return Finding("error", f"on the cluster: {finding.detail.rstrip('.')}. {remedy}")
        return finding

    def _lacked_a_file(self, trial: Trial, finding: Finding) -> bool:
        """Whether a run failed only because a file that exists here was not sent."""
        if finding.outcome == "impossible":
            with self._reading, suppress(InputError):
                read_any(trial.scenario, ENGINE in (trial.plant, trial.judged_as))
                return True
        return finding.stop == "controller_error" and any(m in finding.detail for m in _MISSING)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with suppress(Exception):
                if self._client.status == "running":
                    self._client.run(_clear, self._name)
            self._client.close()


class _Opaque:
    """Hides a value from Dask, which would search its tuples and texts for tasks."""

    def __init__(self, value: _StudyFiles | Trial) -> None:
        self.value = value

    def __call__(self) -> "_Opaque":
        return self

    def attempt(self, sent: "_Opaque") -> Finding:
        assert isinstance(sent.value, _StudyFiles) and isinstance(self.value, Trial)
        if sent.value.versions != (here := versions()):
            return Finding("error", f"a worker has {here}. Install {sent.value.versions} there")
        with _lock:
            if sent.value.name not in _sites:
                _sites[sent.value.name] = _Site(sent.value)
            site = _sites[sent.value.name]
        return site.attempt(self.value)


class _Site:
    """One study's folder and worker process on one Dask worker."""

    def __init__(self, sent: _StudyFiles) -> None:
        self._files, self.root = sent, Path(tempfile.mkdtemp(prefix="cosim-study-")).resolve()
        for path, content in sent.files.items():
            self._here(path).parent.mkdir(parents=True, exist_ok=True)
            self._here(path).write_bytes(content)
        self._here(sent.working_folder).mkdir(parents=True, exist_ok=True)
        self._named = {
            *sent.files,
            *(str(up) for p in sent.files for up in Path(p).parents[:-1]),
        }
        self.workers = Workers(1, self._here(sent.working_folder))

    def attempt(self, trial: Trial) -> Finding:
        def moved(text: str) -> str:
            named = text in self._named or text.rpartition(":")[0] in self._named
            return str(self._here(text)) if named else text

        data, folder = (
            with_texts(trial.scenario.data, moved),
            self._here(self._files.scenario_folder),
        )
        finding = self.workers.attempt(
            trial._replace(scenario=replace(trial.scenario, data=data, folder=folder))
        )
        root = str(self.root)
        # Only the files that were sent have a counterpart for the sender to check.
        read = {p.removeprefix(root): was for p, was in finding.read.items() if p.startswith(root)}
        return replace(finding, detail=finding.detail.replace(root, ""), read=read)

    def _here(self, path: str) -> Path:
        return self.root.joinpath(
            *PurePosixPath(os.path.normpath(path).replace("\\", "/")).parts[1:]
        )


_sites: dict[str, _Site] = {}
_lock = threading.Lock()


def _clear(name: str) -> None:
    with _lock:
        site = _sites.pop(name, None)
    if site:
        site.workers.close()
        shutil.rmtree(site.root, ignore_errors=True)
