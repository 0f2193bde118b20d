"""Tell the user what went wrong or was lost, apart from a command's results."""

import sys


def print_notes(*notes: object) -> None:
    for note in notes:
        print(f"splatlod: {note}", file=sys.stderr)
