"""GATiT: text, subgraph reasoning, disease subgraphs and gated fusion, plus whichever additions are on."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gatit.config import Settings
from gatit.model.additions import LABEL_WIDTH, LabelVectors, MatchTerm, WordScore
from gatit.model.diseases import DiseaseSubgraphs, LightAttention, NoAttention, SelfAttention
from gatit.model.fusion import GatedFusion
from gatit.model.inputs import Batch, Knowledge, Scores, TextGraphs
from gatit.model.label_attention import LabelAttention
from gatit.model.network import Classifier, Network
from gatit.model.reasoning import SubgraphReasoning

_PAIRS_AT_ONCE = 64


class GATiT(Network):
    transr: Tensor
    names: Tensor

    def __init__(self, settings: Settings, knowledge: Knowledge) -> None:
        super().__init__(settings, knowledge)
        model, width = settings.model, self.text.width
        self.register_buffer("transr", knowledge.transr, persistent=False)
        self.register_buffer("names", knowledge.names, persistent=False)
        by_encoder = settings.features.relevance == "encoder"
        self.relevance = nn.Linear(width, 1 if by_encoder else width) if model.ablation != "no_extras" else None
        self.reasoning = SubgraphReasoning(model, knowledge, width)
        self.diseases = DiseaseSubgraphs(knowledge, model.graph_width) if model.ablation != "no_diseases" else None
        self.attention: nn.Module = NoAttention()
        if model.ablation == "mhsa":
            self.attention = SelfAttention(model.graph_width)
        elif model.ablation not in ("no_attention", "no_diseases"):
            self.attention = LightAttention(model.graph_width, model.omega1, model.omega2)
        self.fusion = GatedFusion(model.graph_width, width)
        self.classifier = Classifier(width, knowledge.trained)

        self.label_vectors = LabelVectors(knowledge, width) if model.label_vectors else None
        self.label_attention = LabelAttention(width, LABEL_WIDTH) if model.label_vectors else None
        self.words = WordScore(knowledge) if model.words else None
        self.match = MatchTerm(knowledge, model.dropout) if model.match else None
        self.terms = 1 + model.words + model.match
        self._has_unseen = len(knowledge.label_counts) > knowledge.trained

    def compute_label_side(self) -> Sequence[Tensor]:
        diseases = self.diseases() if self.diseases else self.bias[:0]
        return diseases, *(self.label_vectors() if self.label_vectors else ())

    def forward(self, batch: Batch) -> Scores:
        assert batch.graphs is not None
        text, (diseases, *label_vectors) = self.text(batch), self.label_side()
        relevance = self._relevance(batch.graphs, text.vector)
        result = self.reasoning(batch.graphs, text.vector, self.transr[batch.graphs.entities].float(), relevance)
        if self.diseases:
            # Eq. 31 averages K with L vectors, so among many labels it needs a path of its own.
            result = result + self.attention(result, diseases)
        fused = self.dropout(self.fusion(result, text.vector))
        logits = self.classifier(fused, *label_vectors[:1]) + self.bias
        if self.label_attention:
            logits = logits + self.label_attention(text.tokens, text.mask, *label_vectors[1:])
        # The last two terms are small, and bf16 would only add noise to them.
        with torch.autocast(logits.device.type, enabled=False):
            terms = [logits, self.words(batch.terms)] if self.words else [logits]
            return self._with_match(terms, batch) if self.match else self.scores(*terms)

    def _with_match(self, terms: list[Tensor], batch: Batch) -> Scores:
        assert self.match is not None and batch.matches is not None
        matched, candidates = self.match(batch.matches)
        scores = self.scores(*terms, matched)
        if not self._has_unseen:
            return scores
        unseen = batch.matches.labels.where(batch.matches.labels >= len(self.bias), -1)
        logits = torch.cat([scores.logits, F.pad(candidates[..., None], (len(terms), 0))], 1)
        return Scores(logits, torch.cat([scores.labels, unseen], 1))

    def _relevance(self, graphs: TextGraphs, note: Tensor) -> Tensor:
        """Eq. 7's ρ for each entity."""
        if self.relevance is None:
            return note[:0, 0]
        if graphs.pair_tokens is None or graphs.pair_mask is None:
            wanted = F.normalize((note + self.relevance(note)).float(), dim=-1)
            return 4 * (wanted.index_select(0, graphs.record[len(note) :]) * self.names[graphs.entities]).sum(-1)
        with torch.no_grad():
            pairs = zip(graphs.pair_tokens.split(_PAIRS_AT_ONCE), graphs.pair_mask.split(_PAIRS_AT_ONCE), strict=True)
            states = [self.text.encoder(ids, mask, torch.zeros_like(mask))[:, 0] for ids, mask in pairs if len(ids)]
        return self.relevance(torch.cat([note[:0].detach(), *states]))[:, 0].float()
