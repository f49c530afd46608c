"""Running a user's Python file afresh, with fresh copies of the modules that lie beside it."""

import hashlib
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ExtensionFileLoader, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType

_PREFIX = "cosim_user_"
# The top-level modules that users' code has imported from its own folders, with the folder of
# the file that began it. What the calling program imported first stays that program's.
_neighbours: dict[str, str] = {}
# The folders that users' code has put on `sys.path` itself.
_added: set[str] = set()


def run_file(source: bytes, path: Path) -> ModuleType:
    """Under a module name of its own. It raises whatever the file raises."""
    _forget_neighbours()
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FINDER)
    importlib.invalidate_caches()
    name = _PREFIX + hashlib.sha256(bytes(path)).hexdigest()[:12]
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    _FINDER.known = set(sys.path)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    finally:
        _FINDER.note_additions()
        _FINDER.known = None
    return module


def _forget_neighbours() -> None:
    """They may keep state, have been edited, or share their names with another folder's."""
    if not _neighbours:
        return
    loaded = [(name, name.partition(".")[0]) for name in list(sys.modules)]
    ours = [(name, top) for name, top in loaded if top in _neighbours]
    # Compiled code cannot be loaded twice.
    compiled = {
        top
        for name, top in ours
        if isinstance(getattr(sys.modules[name], "__loader__", None), ExtensionFileLoader)
    }
    for name, top in ours:
        if top not in compiled:
            del sys.modules[name]
    _neighbours.clear()


class _FromSource(SourceFileLoader):
    """Cached bytecode would hide an edit of the same length made within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _NeighbourFinder:
    """Looks first beside the user's file whose code is importing, whenever that happens."""

    known: set[str] | None = None  # `sys.path` before the file that is being run

    def note_additions(self) -> None:
        if self.known is not None:
            _added.update(set(sys.path) - self.known)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if path is not None:
            spec = PathFinder.find_spec(name, path) if top in _neighbours else None
        else:
            spec = None if name == "cosim" else self._beside_caller(name)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _FromSource(name, spec.origin)
        return spec

    def _beside_caller(self, name: str) -> ModuleSpec | None:
        if (folder := _calling_folder()) is None:
            return None
        self.note_additions()
        spec = PathFinder.find_spec(name, [folder, *sys.path])
        if spec is None:
            return None
        places = list(spec.submodule_search_locations or [spec.origin or ""])
        if Path(places[0]).parent not in {Path(own).absolute() for own in (folder, *_added)}:
            return None
        if spec.submodule_search_locations is not None:
            spec.submodule_search_locations = places
        _neighbours[name] = folder
        return spec


def _calling_folder() -> str | None:
    frame: FrameType | None = sys._getframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_PREFIX):
            return str(Path(frame.f_globals["__file__"]).parent)
        if isinstance(frame.f_globals.get("__loader__"), _FromSource):
            # By its own file, since a later `run_file` may have forgotten it.
            depth = module.count(".") + ("__path__" in frame.f_globals)
            own = str(Path(frame.f_globals["__file__"]).parents[depth])
            return _neighbours.get(module.partition(".")[0], own)
        frame = frame.f_back
    return None


_FINDER = _NeighbourFinder()
