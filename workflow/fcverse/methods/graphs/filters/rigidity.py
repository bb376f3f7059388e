"""A survey of a planar drawing that rules out most pairs that no planar drawing can join.

A pair can be joined only if, in each block (biconnected part) between its nodes, the nodes by which it enters and
leaves share a face in some drawing. The drawings of a block differ by flips about two nodes that separate it, and a
flip only exchanges parts of two faces that both hold those nodes. So such faces are merged into regions, and nodes
with no region in common never share a face. More edges only rule out more, so an old survey stays right.
"""

import numpy as np

from fcverse.core.arrays import Ints
from fcverse.core.kernels import kernel
from fcverse.methods.graphs.filters.embedding import NONE, filled, search

ROOT, BLOCK, HEAD, START, STOP, SIGNATURE = range(6)
"""The columns of a survey, which has a row per node: the root of its component; the number of the block towards
that root, and the node by which that block hangs; its stretch of the list of regions; and those regions as bits."""


@kernel()
def survey(origin: Ints, turn: Ints, entry: Ints, halves: int, nodes: Ints, regions: Ints) -> None:
    """Fill in the table of nodes and the list of their regions."""
    height, arrival, visited, low, _ = search(origin, turn, entry, halves)
    for number, node in enumerate(visited):
        nodes[node, ROOT], nodes[node, BLOCK], nodes[node, HEAD] = node, NONE, NONE
        if arrival[node] != NONE:
            parent = origin[arrival[node]]
            opens = low[arrival[node]] >= height[parent]
            nodes[node, ROOT] = nodes[parent, ROOT]
            nodes[node, BLOCK] = number if opens else nodes[parent, BLOCK]
            nodes[node, HEAD] = parent if opens else nodes[parent, HEAD]
    block, within = filled(halves, NONE), filled(halves, NONE)
    for half in range(halves):
        block[half] = max(nodes[origin[half], BLOCK], nodes[origin[half ^ 1], BLOCK])
    for half in range(halves):
        within[half] = turn[half]
        while block[within[half]] != block[half]:
            within[half] = turn[within[half]]
    region = _regions(within)
    count = 0
    for node in range(len(entry)):
        nodes[node, START], nodes[node, SIGNATURE] = count, 0
        half = entry[node]
        while half != NONE:
            regions[count] = region[half]
            nodes[node, SIGNATURE] |= 1 << (region[half] // 3 & 63)
            count += 1
            half = NONE if turn[half] == entry[node] else turn[half]
        nodes[node, STOP] = count


@kernel()
def _regions(turn: Ints) -> Ints:
    """The region on one side of each half, given the order of the halves within each block.

    Two faces hold a separating pair if they share more nodes than the two ends of one common edge. Two triangles
    cannot, unless they are a whole block, where both hold every node anyway.
    """
    halves = len(turn)
    face, merged = filled(halves, NONE), np.arange(halves)
    for start in range(halves):
        half = start
        while face[half] == NONE:
            face[half], half = start, turn[half ^ 1]
    counted_for, shared, borders = filled(halves, NONE), filled(halves, 0), filled(halves, NONE)
    for own in range(halves):
        if face[own] != own or turn[turn[turn[own ^ 1] ^ 1] ^ 1] == own:
            continue
        half = own
        while half != NONE:
            borders[face[half ^ 1]] = own
            half = NONE if turn[half ^ 1] == own else turn[half ^ 1]
        half = own
        while half != NONE:
            around = turn[half]
            while around != half:
                other = face[around]
                shared[other] = shared[other] + 1 if counted_for[other] == own else 1
                counted_for[other] = own
                if shared[other] == 2 + (borders[other] == own):
                    merged[representative(merged, own)] = representative(merged, other)
                around = turn[around]
            half = NONE if turn[half ^ 1] == own else turn[half ^ 1]
    for half in range(halves):
        face[half] = representative(merged, face[half])
    return face


@kernel(_nrt=False)
def representative(merged: Ints, member: int) -> int:
    """The root of a member in a union-find forest."""
    while merged[member] != member:
        merged[member] = merged[merged[member]]
        member = merged[member]
    return member


@kernel(_nrt=False)
def ruled_out(nodes: Ints, regions: Ints, u: int, v: int) -> bool:
    """Whether the survey shows that joining u and v breaks planarity. It climbs from block to block towards the root,
    always on the side of the later block, which cannot lie above the other."""
    if nodes[u, ROOT] != nodes[v, ROOT]:
        return False
    while u != v:
        if nodes[u, BLOCK] < nodes[v, BLOCK]:
            u, v = v, u
        leaving = v if nodes[u, BLOCK] == nodes[v, BLOCK] else nodes[u, HEAD]
        if not nodes[u, SIGNATURE] & nodes[leaving, SIGNATURE]:
            return True
        met = False
        for i in range(nodes[u, START], nodes[u, STOP]):
            for j in range(nodes[leaving, START], nodes[leaving, STOP]):
                met |= regions[i] == regions[j]
        if not met:
            return True
        u = leaving
    return False
