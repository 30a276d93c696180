"""Public repositories and packages of audio, each at a fixed revision."""

import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

from timbrel.files import staged_folder


@dataclass(frozen=True)
class Source:
    repository: str  # OWNER/NAME on GitHub
    revision: str
    licence: str
    credit: str

    def folder(self, copies: Path) -> Path:
        """The local copy at copies/OWNER/NAME, which is fetched first if it is not there."""
        folder = copies / self.repository
        if not folder.exists():
            address = f"https://github.com/{self.repository}"
            with staged_folder(folder) as draft:
                for step in (
                    ["init", "-q"],
                    ["fetch", "-q", "--depth=1", address, self.revision],
                    ["checkout", "-q", "FETCH_HEAD"],
                ):
                    subprocess.run(["git", *step], cwd=draft, check=True)
        return folder


@dataclass(frozen=True)
class Package:
    name: str  # in Debian 12
    version: str
    licence: str
    credit: str

    def folder(self, copies: Path) -> Path:
        """Its usr/share, under copies/debian/NAME, where it is unpacked first if need be."""
        folder = copies / "debian" / self.name
        if not folder.exists():
            with staged_folder(folder) as draft:
                wanted = f"{self.name}={self.version}"
                subprocess.run(["apt-get", "download", "-qq", wanted], cwd=draft, check=True)
                subprocess.run(["dpkg-deb", "-x", *draft.glob("*.deb"), draft], check=True)
        return folder / "usr/share"


def one_in(count: int, name: str) -> bool:
    """True for a fixed share of names, whatever other names there are."""
    return zlib.crc32(name.encode()) % count == 0
