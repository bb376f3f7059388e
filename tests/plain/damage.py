"""Files with a few bytes changed, for tests that a reader never ends in a traceback."""

from hypothesis import strategies as st

STRAY = [b"", b"\t", b"\n", b" ", b",", b";", b'"', b"#", b"-999", b"n/a", b"inf", b"1e400", b"0", b"x", b"\0", b"\xff"]


@st.composite
def damaged(draw, content):
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(content)))
        stray = draw(st.sampled_from(STRAY))
        length = draw(st.sampled_from([0, len(stray), len(stray), 7, len(content)]))
        content = content[:start] + stray + content[start + length :]
    return content
