"""A finished picture, which a notebook shows and a stage stores."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, repr=False)
class Picture:
    name: str
    content: bytes  # a PNG file, or for photos a JPEG

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.content)

    def _repr_png_(self) -> bytes | None:
        return self.content if self.content.startswith(b"\x89PNG") else None

    def _repr_jpeg_(self) -> bytes | None:
        return None if self._repr_png_() else self.content

    def __repr__(self) -> str:
        return f"<picture {self.name}>"
