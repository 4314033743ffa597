"""The RPC of scoring.proto."""

import grpc

from pkb.index.v1.scoring_pb2 import ScorePairsRequest, ScorePairsResponse
from pkb.index.v1.scoring_pb2_grpc import ScoringServiceServicer
from pkb_index.inference.cross_encoder import ANSWER_POLICY, RELEVANCE_MODEL, CrossEncoder

# `pkb fetch` prepares each of these.
ANSWER_MODELS = {ScorePairsRequest.RELEVANCE: RELEVANCE_MODEL}


class ScoringServicer(ScoringServiceServicer):
    def __init__(self) -> None:
        self._cross_encoders = {
            model: CrossEncoder(name, ANSWER_POLICY) for model, name in ANSWER_MODELS.items()
        }

    def ScorePairs(
        self, request: ScorePairsRequest, context: grpc.ServicerContext
    ) -> ScorePairsResponse:
        if not request.pairs:
            return ScorePairsResponse()
        pairs = [(pair.first, pair.second) for pair in request.pairs]
        logits = self._cross_encoders[request.model].score_pairs(pairs)
        return ScorePairsResponse(scores=logits.ravel().tolist())
