"""Verification: is this the identity that it claims to be?"""

from dataclasses import dataclass

import numpy as np

from transfer_lib.core.errors import require
from transfer_lib.tasks.measures import Hearing, Scores, share
from transfer_lib.tasks.retrieval import Retrieval

FALSE_ACCEPTS = 0.01


@dataclass(frozen=True)
class Faces(Retrieval):
    """Each model's threshold accepts 1% of the clean pairs of a query and another identity."""

    name = "faces"

    def scores(self, heard: Hearing) -> Scores:
        own = self.relevant(heard.truths, heard.before, heard)
        require(not own.all(), "The gallery needs two identities or more, to set a threshold.")
        threshold = np.quantile(self.similarities(heard.before, heard)[~own], 1 - FALSE_ACCEPTS)
        accepted = self.similarities(heard.answers, heard) > threshold
        scores = {"accepted as itself": share((accepted & own).any(1))}
        if heard.data.aims is not None:
            identities = [each.identity for each in heard.data.aims]
            require(None not in identities, "The targets need identities that the gallery has.")
            wanted = self.relevant(identities, heard.before, heard)
            scores["accepted as the target"] = share((accepted & wanted).any(1))
        return scores


faces = Faces()
