"""Tables, figures and the inspector."""

from nli_helpers.display.figures import confusion_figure, interval_figure
from nli_helpers.display.style import colours, new_figure
from nli_helpers.display.tables import beside_published

__all__ = ["beside_published", "colours", "confusion_figure", "interval_figure", "new_figure"]
