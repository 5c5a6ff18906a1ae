"""The buttons and keys that pick a tool, and the line that says what a gesture did."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, PushButton
from napari.layers import Labels
from qtpy.QtCore import Qt

from napari_fuzzyseg.widgets.annotate.class_choice import ClassChoice
from napari_fuzzyseg.widgets.annotate.class_tools import ASSIGN, CLASS_TOOLS, FILL_BETWEEN
from napari_fuzzyseg.widgets.annotate.controller import Controller, key_button
from napari_fuzzyseg.widgets.annotate.keys import Keys
from napari_fuzzyseg.widgets.annotate.object_tools import OBJECT_TOOLS
from napari_fuzzyseg.widgets.annotate.pointer import Pointer
from napari_fuzzyseg.widgets.annotate.tools import Tool
from napari_fuzzyseg.widgets.parts.controls import Column, Row, Text

_OUTLINES_KEY = "T"
_NO_TOOL = "Pick a tool, or paint with napari's brush. Ctrl+Z undoes either."
_CHECKED = "QPushButton:checked { background: #0071c5; color: white; }"


class ToolPanel(Column):
    """Shows the tools that suit the layer. Picking one of napari's own puts the tool down."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._pointer = controller, Pointer(controller)
        self.buttons: dict[Tool, PushButton] = {}
        self._for_objects, self._for_classes = (
            self._grid(OBJECT_TOOLS, 3),
            self._grid(CLASS_TOOLS, 2),
        )
        self.class_choice = ClassChoice(controller)
        self.hint = Text(_NO_TOOL)
        self.hint.reserve_lines(3)
        self.outlines = CheckBox(
            text=f"Outlines only ({_OUTLINES_KEY})", tooltip="Show the image within the labels."
        )
        self.outlines.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.outlines.changed.connect(self._show_outlines)
        tools = [self._for_objects, self._for_classes]
        super().__init__([self.outlines, *tools, self.class_choice, self.hint])
        controller.keys.bind(_OUTLINES_KEY, lambda _: self.outlines.native.click())
        self._layer: Any = None
        self._layer_keys: Keys | None = None
        for key in {tool.key for tool in self.buttons}:
            controller.keys.bind(key, partial(self._on_key, key))
        controller.keys.bind("Escape", self._put_down)
        # napari has these only while the Labels layer is selected.
        controller.keys.bind("Control-Z", partial(self._step, Labels.undo))
        controller.keys.bind("Control-Shift-Z", partial(self._step, Labels.redo))
        controller.opened.connect(self._on_opened)
        controller.closed.connect(self._put_down)

    @property
    def tool(self) -> Tool | None:
        return self._pointer.tool

    def pick(self, tool: Tool | None) -> None:
        """Take the mouse from napari's tools, and from any other Labels layer."""
        layers = self._controller.viewer.layers
        if tool is not None and (target := self._controller.target) is not None:
            if isinstance(layers.selection.active, Labels):
                layers.selection.active = target.layer
            for layer in {target.layer, *layers.selection}:
                layer.mode = "pan_zoom"
        self._hold(tool)

    def _hold(self, tool: Tool | None) -> None:
        if self._layer_keys is not None:
            self._layer_keys.release()
            self._layer.events.mode.disconnect(self._on_mode)
        self._layer = self._layer_keys = None
        if tool is not None and (target := self._controller.target) is not None:
            self._layer, self._layer_keys = target.layer, Keys(target.layer)
            self._layer.events.mode.connect(self._on_mode)
            self._layer_keys.bind("Escape", self._put_down)
        self._pointer.tool = tool
        self._pointer.forget_click()
        self.class_choice.visible = tool is ASSIGN
        self.hint.say(tool.hint if tool else _NO_TOOL)
        for each, button in self.buttons.items():
            button.native.setChecked(each is tool)

    def _suitable(self) -> Sequence[Tool]:
        if (target := self._controller.target) is None:
            return ()
        if target.has_objects:
            return OBJECT_TOOLS
        is_volume = len(target.editor.image.spatial_shape) == 3
        return [tool for tool in CLASS_TOOLS if is_volume or tool is not FILL_BETWEEN]

    def _grid(self, tools: Sequence[Tool], per_row: int) -> Column:
        for tool in tools:
            button = key_button(tool.title, tool.key, tool.hint, partial(self._on_button, tool))
            button.native.setCheckable(True)
            button.native.setStyleSheet(_CHECKED)
            self.buttons[tool] = button
        buttons = [self.buttons[tool] for tool in tools]
        return Column([Row(buttons[at : at + per_row]) for at in range(0, len(tools), per_row)])

    def _on_button(self, tool: Tool) -> None:
        self.pick(None if tool is self.tool else tool)

    def _on_key(self, key: str, _: Any) -> None:
        self._controller.flush()
        for tool in self._suitable():
            if tool.key == key:
                self.pick(tool)

    def _step(self, through_history: Callable[[Labels], None], _: Any) -> None:
        if (target := self._controller.target) is not None:
            through_history(target.layer)
            self._controller.flush()

    def _put_down(self, _: Any = None) -> None:
        self.pick(None)

    def _on_mode(self) -> None:
        if self._layer.mode != "pan_zoom":
            self.pick(None)

    def _show_outlines(self) -> None:
        if (target := self._controller.target) is not None:
            target.layer.contour = int(self.outlines.value)

    def _on_opened(self) -> None:
        if self.outlines.value:
            self._show_outlines()
        suitable = self._suitable()
        self.visible = bool(suitable)
        self._for_objects.visible = suitable is OBJECT_TOOLS
        self._for_classes.visible = ASSIGN in suitable
        self.buttons[FILL_BETWEEN].visible = FILL_BETWEEN in suitable
        self._hold(self.tool if not suitable or self.tool in suitable else None)
