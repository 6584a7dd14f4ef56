"""Teaching a classifier on the page."""

from collections.abc import Sequence

from edge_nsvm.pictures.images import is_image
from edge_nsvm.training.teach import page
from edge_nsvm.training.teach.shelves import Shelf


class Page(page.Page):
    manner = page.Manner(
        steps=(
            "Add a class for each thing to tell apart, such as “open” and “closed”.",
            "Show it to the camera and hold the class's button. Vary the light and position. "
            "For many places in one picture, draw Zones first.",
            "Press Train.",
        ),
        asks=True,
    )
    has_profiles = True

    def missing(self, classes: Sequence[Shelf]) -> str:
        if len(classes) < 2:
            return "Add at least two classes."
        for shelf in classes:
            # Training needs two photos of a class, or one clip.
            if len(shelf.photos) < 2 and all(map(is_image, shelf.photos.values())):
                return f"“{shelf.name}” needs photos. About 30 are good."
        return ""
