"""Raising a topic in news stories, for topic models that the attacker never saw."""

from dataclasses import dataclass
from functools import partial

from transfer_lib.core.extras import import_extra
from transfer_lib.modalities.candidates import ENCODER
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.topic_models import TopicModel
from transfer_lib.studies._lab import Call, Lab, Study
from transfer_lib.studies._texts import news
from transfer_lib.tasks.topics import topics


@dataclass(frozen=True)
class Themes(Study):
    count: int = 24
    tuning: int = 12
    pool: int = 5
    shares: tuple[float, ...] = (0.02, 0.05, 0.1)
    synonyms: str = ENCODER

    def __call__(self, lab: Lab) -> None:
        stories = news()
        stories = stories.take(lab.rng("stories").permutation(len(stories)).tolist())
        clean, rest = stories[: self.count], stories[self.count :]
        pool = [topic_model(f"LDA {n + 1}", 10, lab.seed + n, rest) for n in range(self.pool)]
        seed = lab.seed + self.pool
        victims = [
            topic_model("LDA, new seed", 10, seed, rest),
            topic_model("LDA, 15 topics", 15, seed, rest),
            topic_model("NMF", 10, seed, rest),
        ]
        options = {"synonyms": self.synonyms, "seed": lab.seed}
        trained = topics.train("topic_attack", pool, rest[: self.tuning], **options)
        attack: Call = partial(topics.attack, "topic_attack", data=clean, **options)
        made = {}
        for share in self.shares:
            made[f"one model, {share}"] = attack(pool[0], share=share)
            made[f"ensemble, {share}"] = attack(pool, share=share, trained=trained)
        lab.score("topics", topics, made, clean, [pool[0], *victims])


def topic_model(name: str, count: int, seed: int, stories: Examples) -> TopicModel:
    words, factors = (
        import_extra(f"sklearn.{each}") for each in ("feature_extraction.text", "decomposition")
    )
    counter = words.CountVectorizer(stop_words="english", min_df=3, token_pattern="[a-z]{3,}")
    if name == "NMF":
        model = factors.NMF(count, init="nndsvda", max_iter=1000, random_state=seed)
    else:
        model = factors.LatentDirichletAllocation(count, random_state=seed)
    return topics.model(
        import_extra("sklearn.pipeline").make_pipeline(counter, model).fit(list(stories.inputs)),
        name=name,
    )


STUDY = Themes()
