"""How the files of an export take the place of an earlier one."""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

# By its first bytes a file is known to be ours.
_NOTICE = "Written by shaderray.export, and replaced by the next export unless this line is gone."
MARKS = {
    "weights.bin": b"shaderray weights ",
    "webgpu.json": b'{"shaderray":"',
    "webgl.json": b'{"shaderray":"',
    "index.d.ts": f"// {_NOTICE}\n".encode(),
    "index.html": f"<!-- {_NOTICE} -->\n".encode(),
    "index.js": f"// {_NOTICE}\n".encode(),
}


def _is_foreign(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return file.is_symlink() or file.exists()
    mark = MARKS[file.name].rstrip()  # a checkout may have changed the line ends
    with file.open("rb") as opened:
        return not mark.startswith(opened.read(len(mark)))


def write_folder(path: str | os.PathLike[str], written: dict[str, bytes]) -> None:
    """Write all the files or none. A page of the user's own stays; any other file in the way is an error."""
    folder = Path(path)
    ours = [name for name in MARKS if not _is_foreign(folder / name)]
    for name in written:
        if name not in (*ours, "index.html"):
            raise FileExistsError(
                f"export: {folder / name} is not from an earlier export; move it, or choose another path"
            )
    names = [name for name in ours if name in written]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as scratch, ExitStack() as undo:
        for name in names:
            Path(scratch, name).write_bytes(written[name])
        for name in ours:  # with the plan of a back end that is now left out
            file, earlier = folder / name, Path(scratch, name + ".earlier")
            if file.exists():
                file.replace(earlier)
                undo.callback(earlier.replace, file)
            if name in written:
                Path(scratch, name).replace(file)
                undo.callback(file.unlink)
        undo.pop_all()
