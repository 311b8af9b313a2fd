"""Each layer against a literal computation of its equations, and the graph layers against DGL's operators."""

import math
from types import SimpleNamespace

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from gatit.knowledge.dgl_import import dgl
from gatit.knowledge.transr import TransR
from gatit.model import label_attention
from gatit.model.diseases import DiseaseLayer, LightAttention
from gatit.model.dkec import HGTLayer
from gatit.model.dropout import Dropout
from gatit.model.edges import softmax_by, sum_by
from gatit.model.fusion import GatedFusion
from gatit.model.reasoning import HEADS, GATLayer, GCNLayer, NodeExtras
from gatit.model.text import NumberFusion, piecewise_linear

D = 16
LINKS = [(0, 1), (0, 2), (1, 2), (2, 3), (2, 4)]  # node 5 is isolated
EDGES = LINKS + [(j, i) for i, j in LINKS] + [(i, i) for i in range(6)]
SOURCE, TARGET = torch.tensor(EDGES).T


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(module):
    for parameter in module.parameters():
        torch.nn.init.normal_(parameter, std=0.4)
    return module.eval()


def test_number_fusion_is_the_first_row_of_equations_1_to_4():
    edges = torch.tensor([[0.0, 1, 3], [10, 20, 30]])
    layer, note = scrambled(NumberFusion(edges, D)), torch.randn(D)
    bins = torch.tensor([[1.0, -0.5, 0], [0, 0, 1]])  # 1.5 fills one bin and a quarter; the other value is missing
    x = torch.stack([note, *(bins[m] @ layer.tokens[m] + layer.identities[m] for m in range(2))])
    q, k, v = (x @ layer.attention.in_proj_weight.T + layer.attention.in_proj_bias).split(D, -1)
    heads = [(q[:, h] @ k[:, h].T / math.sqrt(4)).softmax(-1) @ v[:, h] for h in torch.arange(D).split(4)]
    expected = note + layer.attention.out_proj(torch.cat(heads, -1))[0]
    assert_close(layer(note[None], torch.tensor([[1.5, math.nan]]))[0], expected + layer.mix(expected))


def test_a_missing_number_is_not_zero_and_tied_edges_stay_finite():
    encoded = piecewise_linear(torch.tensor([[0.0], [math.nan], [1e30]]), torch.tensor([[0.0, 0, 5]]))
    assert encoded[:, 0].tolist() == [[-1, -1, 0], [0, 0, 1], [1, 1, 0]]


def test_gat_layer_follows_equations_17_to_25():
    relations, types = 5, torch.tensor([0, 1, 1, 2, 2, 2])
    layer, extras = scrambled(GATLayer(D, extras=True)), scrambled(NodeExtras(relations, D))
    h, relevance = torch.randn(6, D), torch.randn(5)
    relation, statuses = torch.randint(relations, (len(EDGES),)), torch.tensor([0, 1, 5, 5, 5])
    kinds, kind = torch.stack([relation, types[SOURCE], types[TARGET]], 1).unique(dim=0, return_inverse=True)
    graphs = SimpleNamespace(types=types, entities=statuses, statuses=statuses, kinds=kinds)
    u = [extras.types.weight[types[i]] + (extras.statuses.weight[statuses[i - 1]] if i else 0) for i in range(6)]
    rho = [extras.relevance(relevance[i - 1 : i] if i else torch.ones(1)) for i in range(6)]
    f_k, f_m = (
        torch.cat([f.weight, w], 1)
        for f, w in zip((layer.key, layer.message), layer.edge_parts.weight.chunk(2), strict=True)
    )
    gamma, message = {}, {}
    for (i, j), e in zip(EDGES, relation, strict=True):
        r = extras.edges(torch.cat([F.one_hot(e, relations), F.one_hot(types[i], 3), F.one_hot(types[j], 3)]).float())
        message[i, j] = (f_m @ torch.cat([h[i], u[i], r]) + layer.message.bias).view(HEADS, -1)
        q, k = layer.query(torch.cat([h[i], u[i], rho[i]])), f_k @ torch.cat([h[j], u[j], rho[j], r]) + layer.key.bias
        gamma[i, j] = (q * k).view(HEADS, -1).sum(-1) / math.sqrt(D / HEADS)
    received = torch.zeros(6, D)
    for i, j in EDGES:
        leaving = torch.stack([gamma[edge] for edge in EDGES if edge[0] == i])
        alpha = (gamma[i, j] - leaving.logsumexp(0)).exp() * len(leaving)
        received[j] += (alpha[:, None] * message[i, j]).flatten()
    actual = layer(h, *extras(graphs, relevance), kind, SOURCE, TARGET)
    assert_close(actual, F.gelu(layer.norm(received) + h), atol=1e-4, rtol=1e-4)


def test_gat_layer_agrees_with_dgl_operators():
    layer, h, graph = scrambled(GATLayer(D, extras=False)), torch.randn(6, D), dgl.graph((SOURCE, TARGET))
    query, key, message = (f(h).view(6, HEADS, -1) for f in (layer.query, layer.key, layer.message))
    gamma = dgl.ops.u_dot_v(graph, query, key) / math.sqrt(D / HEADS)
    alpha = dgl.ops.edge_softmax(dgl.reverse(graph), gamma) * graph.out_degrees()[SOURCE, None, None]
    expected = F.gelu(layer.norm(dgl.ops.u_mul_e_sum(graph, message, alpha).flatten(1)) + h)
    assert_close(layer(h, h[:, :0], h[:0], SOURCE, SOURCE, TARGET), expected)


def test_edge_operators_agree_with_dgl_in_value_and_gradient():
    graph, scores = dgl.graph((SOURCE, TARGET)), (30 * torch.randn(len(EDGES), 3)).requires_grad_()
    weights = torch.randn(len(EDGES), 3)
    ours = sum_by(softmax_by(scores, TARGET, 6) * weights, TARGET, 6)
    theirs = dgl.ops.copy_e_sum(graph, dgl.ops.edge_softmax(graph, scores) * weights)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(result.square().sum(), scores) for result in (ours, theirs)))


def test_gcn_follows_equations_26_to_30_and_dgl():
    layer, h, adjacency = scrambled(GCNLayer(D, D)), torch.randn(6, D), torch.eye(6)
    for i, j in LINKS:
        adjacency[i, j] = adjacency[j, i] = 1
    root = torch.diag(adjacency.sum(1) ** -0.5)
    actual = layer.convolve(h, SOURCE, TARGET)
    assert_close(actual, (root @ adjacency @ root @ h @ layer.weight.T + layer.bias).relu())
    theirs = dgl.nn.GraphConv(D, D, weight=False, bias=False)(dgl.graph((SOURCE, TARGET)), h, layer.weight.T)
    assert_close(actual, (theirs + layer.bias).relu())


def test_disease_layer_follows_equations_12_and_13():
    layer, disease, neighbours = scrambled(DiseaseLayer(D)), torch.randn(3, D), torch.randn(3, 4, D)
    sizes = [4, 2, 0]
    new_disease, new_neighbours = layer(
        disease, neighbours, (torch.arange(4) < torch.tensor(sizes)[:, None])[..., None]
    )
    w1, w2, w3, w4 = (w.weight.T for w in (layer.w1, layer.w2, layer.w3, layer.w4))
    for i, size in enumerate(sizes):
        total = sum(neighbours[i, j] @ w1 / size for j in range(size))
        assert_close(new_disease[i], (layer.w1.bias + total + disease[i] @ w2 / max(size, 1)).relu())
        for j in range(size):
            assert_close(new_neighbours[i, j], (layer.w4.bias + disease[i] @ w3 / size + neighbours[i, j] @ w4).relu())


def test_light_attention_follows_equations_31_to_36():
    layer, results, diseases = scrambled(LightAttention(D, 0.3, 0.9)), torch.randn(2, D), torch.randn(5, D)
    for result, actual in zip(results, layer(results, diseases), strict=True):
        heads = []
        for x, w7 in zip(torch.cat([result[None], diseases]).chunk(HEADS, 1), layer.w7, strict=True):
            mean = x.mean(0)
            heads.append(0.3 * ((mean * x) @ w7).softmax(0) @ x + 0.9 * mean)
        assert_close(actual, layer.w8(torch.cat(heads)))


def test_gated_fusion_follows_equations_37_to_41():
    layer, result, text = scrambled(GatedFusion(D, 24)), torch.randn(D), torch.randn(24)
    (w10, _, w9), (w12, _, w11) = layer.alpha, layer.beta
    alpha = (w9.weight @ (w10.weight @ result + w10.bias).tanh() + w9.bias).softmax(0)
    beta = (w11.weight @ (w12.weight @ torch.cat([result, text]) + w12.bias).tanh() + w11.bias).softmax(0)
    gate = (layer.gate.weight @ torch.cat([alpha, beta]) + layer.gate.bias).sigmoid()
    assert_close(layer(result[None], text[None])[0], 24 * ((1 - gate) * alpha + gate * beta) * text)


@pytest.mark.parametrize("cells", [2**24, 30])
def test_label_attention_scores_each_label_from_its_own_attended_vector(cells, monkeypatch):
    monkeypatch.setattr(label_attention, "_CACHED_CELLS", cells)
    monkeypatch.setattr(label_attention, "_STORED_CELLS", cells)
    layer, tokens, lengths = scrambled(label_attention.LabelAttention(D, 8)), torch.randn(2, 7, D), [7, 3]
    queries, outputs = torch.randn(2, 5, 8)
    actual = layer(tokens, torch.arange(7) < torch.tensor(lengths)[:, None], queries, outputs)
    for record, length in enumerate(lengths):
        note = tokens[record, :length]
        for label in range(5):
            attended = (layer.keys(note).tanh() @ queries[label]).softmax(0) @ note
            assert_close(actual[record, label], outputs[label] @ layer.values(attended))


def test_hgt_layer_agrees_with_dgl():
    types, relation_sizes, h = torch.tensor([0, 0, 1, 1, 1, 2]), [5, 5, 6], torch.randn(6, D)
    ours = scrambled(HGTLayer(D, [2, 3, 1], relation_sizes, dropout=0))
    theirs = dgl.nn.HGTConv(D, D // 8, 8, 3, 3, dropout=0, use_norm=True)
    theirs.linear_q.W.data, theirs.linear_k.W.data, theirs.linear_v.W.data = (w.clone() for w in ours.qkv.chunk(3, -1))
    theirs.linear_a.W.data, theirs.skip.data, theirs.norm = ours.output.data, ours.skip.data, ours.norm
    for head in range(8):
        theirs.relation_att[head].W.data = ours.relation_keys[:, head].clone()
        theirs.relation_msg[head].W.data = ours.relation_messages[:, head].clone()
        theirs.relation_pri[head].data = ours.priorities[:, head].clone()
    relations = torch.arange(3).repeat_interleave(torch.tensor(relation_sizes))
    assert_close(ours(h, types, SOURCE, TARGET), theirs(dgl.graph((SOURCE, TARGET)), h, types, relations))


def test_transr_agrees_with_dgl():
    ours, theirs = scrambled(TransR(6, 2, D)), dgl.nn.TransR(2, D, D, p=2)
    theirs.rel_emb.weight.data = ours.offsets.data
    theirs.rel_project.weight.data = torch.stack(list(ours.projections)).flatten(1)
    vectors = F.normalize(ours.entities.weight)
    expected = theirs(vectors[SOURCE], vectors[TARGET], torch.ones_like(SOURCE)).square()
    assert_close(ours(SOURCE, 1, TARGET), expected)


def test_dropout_drops_its_share_and_keeps_the_mean():
    dropped = Dropout(0.3)(torch.ones(333, 601))
    assert (dropped == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(dropped) is dropped
