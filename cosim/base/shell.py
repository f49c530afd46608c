"""Commands for the user to paste, quoted for this system's shell."""

import re
import shlex
import sys


def command_line(*words: str) -> str:
    """For a POSIX shell, or on Windows for cmd.exe, which conda's prompt is."""
    return " ".join(map(_for_cmd, words)) if sys.platform == "win32" else shlex.join(words)


def _for_cmd(word: str) -> str:
    # subprocess.list2cmdline leaves & and < bare, and its \" ends the quotation for cmd.exe.
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are literal, except before a quotation mark.
    doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    return '"' + doubled.replace('"', '""') + '"'
