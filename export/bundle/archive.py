"""A bundle as one tar file. It is not compressed, as the wheels already are."""

import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from edge_nsvm.common.files import replacing
from edge_nsvm.common.progress import Progress, silent
from edge_nsvm.devices.releases import RELEASES, Release
from edge_nsvm.export.bundle.contents import file_mode, gather_bundle
from edge_nsvm.export.bundle.deployment import Deployment, check_deployment, check_output

FOLDER = "edge-nsvm-bundle"


def export_bundle(
    deployment: Deployment,
    output: Path,
    releases: Sequence[Release] = tuple(RELEASES.values()),
    progress: Progress = silent,
) -> None:
    check_output(output, deployment.model, deployment.config)
    needs = check_deployment(deployment)
    with replacing(output) as draft, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        gather_bundle(folder, deployment, releases, needs, progress)

        def as_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
            member.uid = member.gid = 0
            member.uname = member.gname = "root"
            member.mode = file_mode(folder / Path(member.name).relative_to(FOLDER))
            return member

        with tarfile.open(draft, "w") as archive:
            archive.add(folder, FOLDER, filter=as_root)
