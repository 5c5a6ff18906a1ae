"""The Annotate widget."""

from napari.utils.events import disconnect_events
from napari.viewer import Viewer

from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.exchange_panel import ExchangePanel
from napari_fuzzyseg.widgets.annotate.folder.panel import FolderPanel
from napari_fuzzyseg.widgets.annotate.layer_panel import LayerPanel
from napari_fuzzyseg.widgets.annotate.learn_panel import LearnPanel
from napari_fuzzyseg.widgets.annotate.review_panel import ReviewPanel
from napari_fuzzyseg.widgets.annotate.tool_panel import ToolPanel
from napari_fuzzyseg.widgets.parts.controls import Text
from napari_fuzzyseg.widgets.parts.dock import Dock, parts_of
from napari_fuzzyseg.widgets.warm_up import rehearsals

_REFUSAL_STYLE = "border-left: 3px solid #e8a33d; padding-left: 4px;"


class AnnotateWidget(Dock):
    """Corrects any Labels layer, with one gesture for each fix."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.controller = controller = Controller(self.viewer)
        self.folder = FolderPanel(controller)
        self.layers = LayerPanel(controller)
        self.tools = ToolPanel(controller)
        self.message = Text()
        self.message.reserve_lines(2)
        self.review = ReviewPanel(controller)
        self.learning = LearnPanel(controller)
        self.exchange = ExchangePanel(controller, self.folder)
        self.extend(
            [
                self.folder,
                self.layers,
                self.tools,
                self.message,
                self.review,
                self.learning,
                self.exchange,
            ]
        )
        self.folder.began.connect(lambda: self.layers.fold.set_open(False))
        self.exchange.runner.finished.connect(lambda: self.scroll_to(self.exchange.runner))
        controller.said.connect(self._say)
        controller.opened.connect(lambda: self._say("", False))
        self.closed.connect(self._on_closed)
        controller.picker.inputs.keep_warm(rehearsals.annotating())
        controller.flush()

    def _on_closed(self) -> None:
        self.controller.close()
        for part in parts_of(self):
            for events in (self.viewer.layers.events, self.viewer.layers.selection.events):
                disconnect_events(events, part)

    def _say(self, text: str, is_refusal: bool) -> None:
        self.message.say(text)
        self.message.native.setStyleSheet(_REFUSAL_STYLE if is_refusal else "")
