"""Made-up one-line reviews. As in real text, a few words are common and most are rare."""

import numpy as np

from transfer_lib.modalities.examples import Examples

# The words of blame, then those of praise, from the commonest on.
_OPINIONS = {
    "adjective": (
        "bad terrible boring awful poor dull horrible weak stupid ugly annoying disappointing "
        "messy dreadful clumsy useless silly tedious miserable bland pathetic shallow lame nasty",
        "good great excellent wonderful beautiful amazing nice brilliant perfect lovely fantastic "
        "fun impressive charming superb delightful clever splendid elegant pleasant terrific "
        "gorgeous magnificent graceful",
    ),
    "verb": (
        "hated disliked regretted resented despised dreaded",
        "loved enjoyed liked admired appreciated adored cherished",
    ),
    "noun": (
        "disaster failure mess mistake nightmare disappointment disgrace nuisance",
        "success pleasure joy delight triumph masterpiece treat marvel",
    ),
}
_NEUTRAL = {
    "thing": "film story book meal room service music camera ending screen hotel show plot song",
    "person": "I|we|my sister|our guests|the critics|my friends|the children|most readers",
    "degree": "very really quite truly rather simply fairly utterly",
    "time": "last night|this week|on Sunday|from the start|in the end|all evening|once again",
}
_FRAMES = (
    "the {thing} was {degree} {adjective} and the {thing} seemed {adjective}.",
    "{person} {verb} the {adjective} {thing} {time}.",
    "{person} found the {thing} {degree} {adjective} {time}.",
    "{time} the {thing} turned out to be a {noun}.",
    "what a {noun}: the {thing} felt {adjective} {time}.",
    "{person} {verb} the {thing}, which was a {noun} {time}.",
)


def made_up_reviews(count: int, rng: np.random.Generator) -> Examples:
    class Words(dict[str, str]):
        def __missing__(self, slot: str) -> str:
            listed = _NEUTRAL.get(slot) or _OPINIONS[slot][label]
            words = listed.split("|" if "|" in listed else None)
            odds = 1 / np.arange(1, len(words) + 1) ** 1.2
            return str(rng.choice(words, p=odds / odds.sum()))

    texts, labels = [], [row % 2 for row in range(count)]
    for label in labels:  # noqa: B007
        text = str(rng.choice(_FRAMES)).format_map(Words())
        texts.append(text[0].upper() + text[1:])
    return Examples(texts, labels, classes=("negative", "positive"))


# Model-written and model-labelled: reviews whose opinion rests on more than one loud word.
_WRITTEN = (
    """The battery drains before lunch and the charger runs warm.
    Our table wobbled, and the soup arrived long after the bread.
    The plot wanders for an hour before anything happens.
    I returned the headphones because the left side kept cutting out.
    The room smelled of smoke and the window would not open.
    Setup took three evenings and the manual skips half the steps.
    The jokes feel borrowed and the cast looks tired.
    For this price I expected a sharper screen and a lighter case.
    The driver missed our street twice and charged us extra.
    Buttons stick after a month, and support sends a form letter.
    The portions have shrunk while the prices keep climbing.
    Its ending explains everything and surprises nobody.
    The fabric faded in the first wash and a seam came loose.
    Photos come out grainy indoors, even with the flash.
    We queued forty minutes for coffee that tasted burnt.
    The sequel repeats the first story with louder music.""",
    """The battery lasts two days and charges during breakfast.
    Our waiter remembered every order and the bread was still warm.
    The plot moves quickly and the small roles get room to shine.
    I kept the headphones because they fit snugly and block the traffic.
    The room was quiet, and the window looked over the harbour.
    Setup took five minutes and the manual answers each question.
    The jokes land, and the cast clearly had a ball.
    For this price you get a sharp screen and a sturdy case.
    The driver arrived early and carried our bags upstairs.
    The buttons feel solid, and support replied within an hour.
    The portions are generous and the prices have stayed modest.
    Its ending ties up the threads and still surprises you.
    The fabric stays soft after many washes and keeps its shape.
    Photos come out crisp indoors, even without the flash.
    We were seated at once, and the coffee tasted fresh.
    The sequel deepens the first story and adds a sly villain.""",
)


def written_reviews() -> Examples:
    pairs = zip(*(each.splitlines() for each in _WRITTEN), strict=True)
    texts = [line.strip() for pair in pairs for line in pair]
    return Examples(texts, [row % 2 for row in range(len(texts))], classes=("negative", "positive"))
