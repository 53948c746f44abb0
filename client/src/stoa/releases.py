import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from stoa import display, downloads
from stoa.connection import path_of
from stoa.downloads import File
from stoa.records import Field, Records, Resource

if TYPE_CHECKING:
    import pandas


class Release(Resource):
    """The files that an order made."""

    _collection = "releases"
    dataset_id = Field[str](key="dataset")
    version = Field[int]()
    product = Field[str]()
    options = Field[dict[str, Any]]()
    epsilon = Field[float]()
    delta = Field[float]()

    @property
    def files(self) -> list[File]:
        """Only its buyers may ask."""
        listed = self.data["files"] if "files" in self.data else self.refresh().data["files"]
        return [File(each["name"], each["size"], each["sha256"]) for each in listed]

    def to_pandas(self, table: str | None = None) -> "pandas.DataFrame":
        """Its main table, or the one named, such as "trips" or "zones.geojson"."""
        from stoa import frames

        names = [file.name for file in self.refresh().files]
        with TemporaryDirectory() as folder:
            return frames.load(names, table, lambda name: self._save(self._file(name), Path(folder)))

    def read(self, name: str) -> bytes:
        """One file's content."""
        with TemporaryDirectory() as folder:
            return self._save(self.refresh()._file(name), Path(folder)).read_bytes()

    def download(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Saves every file in `folder`, and returns that. Called again, it fetches only what is missing."""
        folder, files = Path(folder).expanduser(), self.refresh().files  # croissant.json changes with the listing
        for file in files:
            if not overwrite and os.path.lexists(path := folder / file.name) and not file.is_at(path):
                raise FileExistsError(f"{path} is there with other content. Choose another folder, or overwrite=True.")
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            self._save(file, folder)
        return folder

    def derive(self, product: str | None = None, *, timeout: float | None = None, **options: Any) -> "Release":
        """More from this release, such as other `rows` or a "decision-tree". It costs no credits and no budget."""
        from stoa.quotes import Quote  # which leads back to a release

        wanted = {"from_release": self.id, "product": product, "options": options or None}
        return Quote._ask(self._connection, wanted).buy(max_price=0, timeout=timeout)

    def series(self) -> "Records[Release]":
        """Your releases of the same question over time, the oldest first, without those that are superseded."""
        rows = self._connection.pages(self._path("series"))
        return Release._each(self._connection, (row["release"] for row in rows if not row["superseded"]))

    def _file(self, name: str) -> File:
        files = {file.name: file for file in self.files}
        if name not in files:
            raise ValueError(f"This release has no file {name}. It has {', '.join(files)}.")
        return files[name]

    def _save(self, file: File, folder: Path) -> Path:
        return downloads.fetch(self._connection, path_of("releases", self.id, "files", file.name), file, folder)

    def _heading(self) -> str:
        return f"Release of {self.product}"

    def _facts(self) -> Mapping[str, object]:
        files = display.brief(file["name"] for file in self.data.get("files", ()))
        return {**self._row(), "Product": None, "Files": files}

    def _row(self) -> Mapping[str, object]:
        return {
            "Product": self.product,
            "Options": display.options(self.options),
            "Guarantee": f"ε = {self.epsilon:g}, δ = {self.delta:g}",
            "Version": self.version,
            "Price": f"{self.data['price']} credits" if "price" in self.data else None,
            "Id": self.id,
        }
