"""Write a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path

from workbench.errors import WorkbenchError


def write_whole(path: str | os.PathLike[str], content: bytes | memoryview) -> None:
    """Write beside the target and then swap, so that a failure leaves the earlier file whole."""
    target = Path(path).expanduser().resolve()
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    drafted = False
    try:
        if target.exists() and not target.is_file():
            raise OSError(0, "It is not an ordinary file")
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            drafted = True
            if target.exists():
                shutil.copymode(target, draft)
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        # Windows refuses the swap while the target is open.
        in_use = isinstance(error, PermissionError) and drafted
        advice = (
            "If it is open in another program or is read-only, close it or choose another name."
            if in_use
            else "Choose a file in a folder that exists, has room and may be written to."
        )
        raise WorkbenchError(
            f"{path} cannot be written: {error.strerror or error}. {advice}"
        ) from error
