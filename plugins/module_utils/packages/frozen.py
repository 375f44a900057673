"""On a node that runs an image, packages come from that image alone."""

from __future__ import annotations

from collections.abc import Collection

from ..errors import MotleyError
from ..netboot import protocol


def is_frozen() -> bool:
    return protocol.running() is not None


def refusal(lacking: Collection[str]) -> str:
    return (
        f"This node's image lacks {', '.join(lacking)}, and nothing is installed on a diskless "
        "node. Run the playbook 'image', then 'upgrade'. An image gets what the node's roles need, "
        "and drivers for the hardware that is declared or that 'discover' has recorded; add "
        "anything else to node_image_packages."
    )


def refuse(lacking: Collection[str]) -> None:
    if lacking:
        raise MotleyError(refusal(lacking))
