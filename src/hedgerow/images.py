"""Charts inside pages that need no other file."""

import base64
import io

from matplotlib.figure import Figure


def as_image(figure: Figure) -> str:
    """The figure as the address of an image."""
    figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
