"""The Annotate widget."""

from napari.utils.events import disconnect_events
from napari.viewer import Viewer

from napari_fuzzyseg.widgets.annotate.bench import Bench
from napari_fuzzyseg.widgets.annotate.exchange_panel import ExchangePanel
from napari_fuzzyseg.widgets.annotate.folder.panel import FolderPanel
from napari_fuzzyseg.widgets.annotate.layer_panel import LayerPanel
from napari_fuzzyseg.widgets.annotate.learn_panel import LearnPanel
from napari_fuzzyseg.widgets.annotate.review_panel import ReviewPanel
from napari_fuzzyseg.widgets.annotate.tool_panel import ToolPanel
from napari_fuzzyseg.widgets.parts.controls import Text
from napari_fuzzyseg.widgets.parts.dock import Dock, parts_of

_REFUSAL_STYLE = "border-left: 3px solid #e8a33d; padding-left: 4px;"


class AnnotateWidget(Dock):
    """Corrects any Labels layer, with one gesture for each fix."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.bench = bench = Bench(self.viewer)
        self.folder = FolderPanel(bench)
        self.layers = LayerPanel(bench)
        self.tools = ToolPanel(bench)
        self.message = Text()
        self.message.reserve_lines(2)
        self.review = ReviewPanel(bench)
        self.learning = LearnPanel(bench)
        self.exchange = ExchangePanel(bench, self.folder)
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
        bench.said.connect(self._say)
        bench.opened.connect(lambda: self._say("", False))
        self.closed.connect(self._on_closed)
        bench.flush()

    def _on_closed(self) -> None:
        self.bench.close()
        for part in parts_of(self):
            for events in (self.viewer.layers.events, self.viewer.layers.selection.events):
                disconnect_events(events, part)

    def _say(self, text: str, is_refusal: bool) -> None:
        self.message.say(text)
        self.message.native.setStyleSheet(_REFUSAL_STYLE if is_refusal else "")
