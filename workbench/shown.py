"""How every result shows itself."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench.views.layout import Layout


class Shown(ABC):
    """As text in a terminal, and as HTML in Jupyter."""

    @abstractmethod
    def layout(self) -> "Layout":
        """The title, table and notes that are shown."""

    def __repr__(self) -> str:
        return self.layout().text()

    def _repr_html_(self) -> str:
        return self.layout().html()
