"""The left-right planarity test (de Fraysseix and Rosenstiehl, as set out by Brandes 2009), in linear time.

Edge e has the halves 2e and 2e + 1, and half h leaves the node `origin[h]`, so it leads to `origin[h ^ 1]`. A drawing
is the cyclic order of the halves at each node: `entry[node]` is one of them, or NONE, and `turn[h]` is the next.
"""

import numpy as np

from fcverse.core.arrays import Ints
from fcverse.core.kernels import kernel

NONE = -1
LEFT_LOW, LEFT_HIGH, RIGHT_LOW, RIGHT_HIGH = range(4)
"""A conflict pair is two intervals of back edges that must lie on opposite sides of the search tree."""


@kernel()
def redraw(origin: Ints, turn: Ints, entry: Ints, halves: int) -> bool:
    """Whether the graph is planar. If so, the order of its halves, which may be any, becomes a planar one."""
    n = len(entry)
    height, arrival, visited, low, nesting = search(origin, turn, entry, halves)
    first, later = _sorted_exits(origin, nesting, n)
    planar, side = _choose_sides(origin, height, arrival, visited, low, first, later)
    if planar:
        for half in range(halves):
            if nesting[half] != NONE:
                nesting[half] = 2 * n + side[half] * (nesting[half] + 1)
        first, later = _sorted_exits(origin, nesting, n)
        _draw(origin, turn, entry, arrival, visited, side, first, later)
    return planar


@kernel()
def filled(size: int, value: int) -> Ints:
    """`np.full`, compiled once."""
    array = np.empty(size, np.int64)
    for place in range(size):
        array[place] = value
    return array


@kernel()
def search(origin: Ints, turn: Ints, entry: Ints, halves: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """A depth-first search, which walks one half of each edge.

    Gives each node's height and the half by which it was reached, the nodes in order of visit, and for each
    walked half the lowest height that it leads back to and its nesting depth (NONE for the other halves).
    """
    n = len(entry)
    height, arrival, visited, pending = filled(n, NONE), filled(n, NONE), filled(n, NONE), entry.copy()
    low, second, nesting = filled(halves, NONE), filled(halves, NONE), filled(halves, NONE)
    count = 0
    for root in range(n):
        if height[root] != NONE:
            continue
        node, height[root], visited[count] = root, 0, root
        count += 1
        while True:
            half = pending[node]
            if half != NONE:
                pending[node] = NONE if turn[half] == entry[node] else turn[half]
                if low[half ^ 1] != NONE:
                    continue
                target = origin[half ^ 1]
                low[half] = second[half] = height[node]
                if height[target] == NONE:
                    height[target], arrival[target], visited[count] = height[node] + 1, half, target
                    count += 1
                    node = target
                    continue
                low[half] = height[target]
            elif node == root:
                break
            else:
                half = arrival[node]
                node = origin[half]
            nesting[half] = 2 * low[half] + (second[half] < height[node])
            above = arrival[node]
            if above != NONE:
                runner_up = second[half] if low[half] == low[above] else max(low[half], low[above])
                second[above] = min(min(second[above], second[half]), runner_up)
                low[above] = min(low[above], low[half])
    return height, arrival, visited, low, nesting


@kernel()
def _sorted_exits(origin: Ints, keys: Ints, n: int) -> tuple[Ints, Ints]:
    """Each node's walked halves as a linked list in order of their keys, by a bucket sort."""
    bucket, later, first = filled(4 * n + 1, NONE), filled(len(keys), NONE), filled(n, NONE)
    largest = 0
    for edge in range(len(keys) // 2):
        half = 2 * edge + (keys[2 * edge] == NONE)
        later[half], bucket[keys[half]] = bucket[keys[half]], half
        largest = max(largest, keys[half])
    for key in range(largest, -1, -1):
        half = bucket[key]
        while half != NONE:
            following = later[half]
            later[half], first[origin[half]] = first[origin[half]], half
            half = following
    return first, later


@kernel()
def _choose_sides(
    origin: Ints, height: Ints, arrival: Ints, visited: Ints, low: Ints, first: Ints, later: Ints
) -> tuple[bool, Ints]:
    """Whether each walked half can be given a side, -1 or 1, so that none cross; and those sides.

    Until the end, a half's side is relative to that of its `reference`.
    """
    halves = len(low)
    side, reference = filled(halves, 1), filled(halves, NONE)
    lowest, floor = filled(halves, NONE), filled(halves, 0)
    pairs, size = np.empty((halves // 2 + 1, 4), np.int64), 0
    pending = first.copy()
    for root in visited:
        if arrival[root] != NONE:
            continue
        node = root
        while True:
            half = pending[node]
            if half != NONE:
                pending[node], floor[half] = later[half], size
                if arrival[origin[half ^ 1]] == half:
                    node = origin[half ^ 1]
                    continue
                lowest[half] = half
                pairs[size, LEFT_LOW] = pairs[size, LEFT_HIGH] = NONE
                pairs[size, RIGHT_LOW] = pairs[size, RIGHT_HIGH] = half
                size += 1
            elif node == root:
                break
            else:
                half = arrival[node]
                node = origin[half]
                size = _trim(pairs, size, half, height[node], low, side, reference)
            if low[half] < height[node]:
                above = arrival[node]
                if half == first[node]:
                    lowest[above] = lowest[half]
                else:
                    size = _constrain(pairs, size, floor[half], low[half], lowest[above], low, reference)
                    if size == NONE:
                        return False, side
    chain = floor
    for start in range(halves):
        half, links = start, 0
        while reference[half] != NONE:
            chain[links], half = half, reference[half]
            links += 1
        for link in range(links - 1, -1, -1):
            half = chain[link]
            side[half] *= side[reference[half]]
            reference[half] = NONE
    return True, side


@kernel(_nrt=False)
def _constrain(pairs: Ints, size: int, floor: int, reach: int, lowest: int, low: Ints, reference: Ints) -> int:
    """Merge into one pair the back edges of a branch, which lie above `floor` on the stack and return as low as
    `reach`, and those of earlier branches that conflict with them. Gives the stack's size, or NONE if it fails."""
    left_low = left_high = right_low = right_high = NONE
    while size > floor:
        size -= 1
        if pairs[size, LEFT_LOW] != NONE and pairs[size, RIGHT_LOW] != NONE:
            return NONE
        own = LEFT_LOW if pairs[size, LEFT_LOW] != NONE else RIGHT_LOW
        if low[pairs[size, own]] > low[lowest]:
            right_high = _append(right_low, right_high, pairs[size, own + 1], reference)
            right_low = pairs[size, own]
        else:
            reference[pairs[size, own]] = lowest
    while size:
        on_left = pairs[size - 1, LEFT_HIGH] != NONE and low[pairs[size - 1, LEFT_HIGH]] > reach
        on_right = pairs[size - 1, RIGHT_HIGH] != NONE and low[pairs[size - 1, RIGHT_HIGH]] > reach
        if on_left and on_right:
            return NONE
        if not (on_left or on_right):
            break
        size -= 1
        clashing, other = (LEFT_LOW, RIGHT_LOW) if on_left else (RIGHT_LOW, LEFT_LOW)
        if pairs[size, other] != NONE:
            right_high = _append(right_low, right_high, pairs[size, other + 1], reference)
            right_low = pairs[size, other]
        left_high = _append(left_low, left_high, pairs[size, clashing + 1], reference)
        left_low = pairs[size, clashing]
    if left_low == NONE and right_low == NONE:
        return size
    pairs[size, LEFT_LOW], pairs[size, LEFT_HIGH] = left_low, left_high
    pairs[size, RIGHT_LOW], pairs[size, RIGHT_HIGH] = right_low, right_high
    return size + 1


@kernel(_nrt=False)
def _append(bottom: int, top: int, below: int, reference: Ints) -> int:
    """Hang the interval whose top is `below` under another, which may be empty. Gives the top of the whole."""
    if bottom == NONE:
        return below
    reference[bottom] = below
    return top


@kernel(_nrt=False)
def _trim(pairs: Ints, size: int, half: int, level: int, low: Ints, side: Ints, reference: Ints) -> int:
    """On leaving the tree edge `half`, drop the back edges that end at its origin, whose height is `level`."""
    while size:
        left, right = pairs[size - 1, LEFT_LOW], pairs[size - 1, RIGHT_LOW]
        if (left != NONE and low[left] < level) or (right != NONE and low[right] < level):
            break
        size -= 1
        if left != NONE:
            side[left] = -1
    if size:
        for own in range(LEFT_LOW, RIGHT_HIGH, 2):
            top = pairs[size - 1, own + 1]
            while top != NONE and low[top] == level:
                top = reference[top]
            pairs[size - 1, own + 1] = top
            if top == NONE and pairs[size - 1, own] != NONE:
                reference[pairs[size - 1, own]], side[pairs[size - 1, own]] = pairs[size - 1, RIGHT_LOW - own], -1
                pairs[size - 1, own] = NONE
    if low[half] < level:
        left, right = pairs[size - 1, LEFT_HIGH], pairs[size - 1, RIGHT_HIGH]
        reference[half] = left if left != NONE and (right == NONE or low[left] > low[right]) else right
    return size


@kernel()
def _draw(
    origin: Ints, turn: Ints, entry: Ints, arrival: Ints, visited: Ints, side: Ints, first: Ints, later: Ints
) -> None:
    """At each node: the half to its parent, then its exits in order, with each incoming back edge beside the tree
    edge whose branch it comes from. `before` is the half after which a left one goes."""
    pending, before, branch = first.copy(), filled(len(entry), NONE), filled(len(entry), NONE)
    for node in visited:
        start = arrival[node] ^ 1 if arrival[node] != NONE else first[node]
        entry[node] = start
        if start != NONE:
            half, last = first[node], start
            while half != NONE:
                turn[last], last, half = half, half, later[half]
            turn[last] = start
            before[node] = start if arrival[node] != NONE else last
    for root in visited:
        if arrival[root] != NONE:
            continue
        node = root
        while pending[node] != NONE or node != root:
            half = pending[node]
            if half == NONE:
                node = origin[arrival[node]]
                continue
            pending[node], target = later[half], origin[half ^ 1]
            if arrival[target] == half:
                while turn[before[node]] != half:
                    before[node] = turn[before[node]]
                branch[node], node = half, target
            else:
                after = branch[target] if side[half] == 1 else before[target]
                turn[half ^ 1], turn[after] = turn[after], half ^ 1
