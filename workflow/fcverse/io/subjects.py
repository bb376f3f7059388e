"""How subjects are matched between tables and between studies."""


def bare(subject: str) -> str:
    return subject[4:] if subject[:4].casefold() == "sub-" else subject
