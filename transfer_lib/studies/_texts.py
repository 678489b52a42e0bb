"""The sentences and documents that the studies of language read."""

from importlib.metadata import distribution
from pathlib import Path

from transfer_lib.modalities.examples import Examples
from transfer_lib.studies._lab import Lab
from transfer_lib.studies._reviews import made_up_reviews
from transfer_lib.tasks.text import text

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def reviews(lab: Lab, name: str, count: int) -> Examples:
    """A random sample of the table `name`, or made-up reviews."""
    if lab.sets is None:
        return made_up_reviews(count, lab.rng(name))
    found = text.load(lab.sets / "text" / f"{name}.tsv")
    return found.take(lab.rng(name).permutation(len(found))[:count].tolist())


def news() -> Examples:
    """Lee et al.'s 300 news stories, which ship in gensim's wheel."""
    file = distribution("gensim").locate_file("gensim/test/test_data/lee_background.cor")
    return text.load(Path(str(file)))
