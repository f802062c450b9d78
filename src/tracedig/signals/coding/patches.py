"""Reads the unified diff that a run submitted."""

from msgspec import Struct, field


class PatchedFile(Struct):
    created: bool = False
    added: list[str] = field(default_factory=list)  # stripped lines
    removed: set[str] = field(default_factory=set)


def read_patch(patch: str) -> dict[str, PatchedFile]:
    files: dict[str, PatchedFile] = {}
    current = PatchedFile()
    before = ""
    for line in patch.split("\n"):
        if line.startswith("diff --git "):
            current = files.setdefault(line.rpartition(" b/")[2].strip(), PatchedFile())
        elif line.startswith("new file mode"):
            current.created = True
        elif line.startswith("+++ ") and before.startswith("--- "):
            path = line[4:].partition("\t")[0].strip().removeprefix("b/")
            if path != "/dev/null":
                current = files.setdefault(path, PatchedFile())
                current.created = before.startswith("--- /dev/null")
        elif line.startswith("+"):
            current.added.append(line[1:].strip())
        elif line.startswith("-") and not line.startswith("--- "):
            current.removed.add(line[1:].strip())
        before = line
    return files
