"""Simulated studies with their results, as earlier releases wrote them.

format1.tar.xz is of release 0.1.0 (commit 333fe52), and format2.tar.xz of release 0.2.0 (commit 74b68c5). Their
reports and logs are left out for their size.
"""

import tarfile
from pathlib import Path


def unpack_release(format_number, folder):
    with tarfile.open(Path(__file__).parent / f"format{format_number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
