"""Turns the mouse on the canvas into the strokes of a tool."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils.key_bindings import coerce_keybinding
from napari.viewer import Viewer

from napari_fuzzyseg.edit.canvas import Point
from napari_fuzzyseg.errors import InputError
from napari_fuzzyseg.widgets.annotate.controller import Controller
from napari_fuzzyseg.widgets.annotate.marks import Mark
from napari_fuzzyseg.widgets.annotate.target import Target
from napari_fuzzyseg.widgets.annotate.tools import Stroke, Tool, Waiting

_LEFT, _RIGHT = 1, 2
_CLICK_REACH = 4  # screen pixels that a hand may slip
_PAN_KEY = "Space"


class Pointer:
    """Listens on the viewer, so it works whichever layer is selected, while that pans and zooms."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._mark = controller, Mark(controller.viewer)
        self.tool: Tool | None = None
        self._earlier: Point | None = None
        self._is_panning = False
        controller.viewer.mouse_drag_callbacks.append(self._on_press)
        controller.keys.bind(_PAN_KEY, self._hold_to_pan)
        controller.opened.connect(self.forget_click)
        controller.edited.connect(self.forget_click)
        controller.closed.connect(self._close)

    def forget_click(self) -> None:
        if self._earlier is not None:
            self._controller.say("")
        self._earlier = None
        self._mark.hide()

    def _close(self) -> None:
        self._controller.viewer.mouse_drag_callbacks.remove(self._on_press)
        self._mark.close()

    def _hold_to_pan(self, viewer: Viewer) -> Iterator[None]:
        """Extend napari's key, which knows only of its own tools."""
        own = ViewerModel.class_keymap.get(coerce_keybinding(_PAN_KEY))
        steps = iter((own and own(viewer)) or ())
        self._is_panning = True
        next(steps, None)
        yield
        self._is_panning = False
        next(steps, None)

    def _on_press(self, viewer: Viewer, event: Any) -> Iterator[None]:
        self._controller.flush()
        tool, target, active = self.tool, self._controller.target, viewer.layers.selection.active
        if tool is None or target is None or self._is_panning or "Alt" in event.modifiers:
            return
        buttons = (_LEFT, _RIGHT) if tool.takes_right_button else (_LEFT,)
        if event.button in buttons and (active is None or active.mode == "pan_zoom"):
            with self._controller.saying_refusals():
                yield from self._follow(tool, target, event)

    def _follow(self, tool: Tool, target: Target, event: Any) -> Iterator[None]:
        viewer, path, pressed = self._controller.viewer, [event.position], np.array(event.pos)
        stroke = Stroke(target.pixels(path), event.button == _RIGHT, "Shift" in event.modifiers)
        is_flat, camera = viewer.dims.ndisplay == 2, viewer.scene.camera
        draws, could_pan, is_drag = is_flat and tool.draws(target, stroke), camera.mouse_pan, False
        camera.mouse_pan = could_pan and not draws
        try:
            while event.type != "mouse_release":
                yield
                path.append(event.position)
                is_drag |= np.abs(event.pos - pressed).max() > _CLICK_REACH
                if draws and is_drag:
                    self._mark.show_line(np.array(path))
        finally:
            camera.mouse_pan = could_pan
        if (is_drag and not draws) or target is not self._controller.target:
            return
        if not is_flat:
            raise InputError("A click in the 3D view has no depth. Switch to slices with Ctrl+Y.")
        points = target.pixels(path) if is_drag else stroke.points
        stroke = replace(stroke, points=points, earlier=self._earlier)
        self._act(tool, target, replace(stroke, depth_axis=_depth_axis(viewer, target)))

    def _act(self, tool: Tool, target: Target, stroke: Stroke) -> None:
        self.forget_click()
        active = self._controller.viewer.layers.selection.active
        if isinstance(active, Labels) and active is not target.layer:  # it would get the Ctrl+Z
            raise InputError(
                f"“{active.name}” is selected. Choose it under Layers to correct it, or press "
                f"{tool.key} to go on with “{target.layer.name}”."
            )
        said = tool.act(target, stroke)
        if isinstance(said, Waiting):
            self._earlier, pixel = stroke.start, np.rint(stroke.start)
            reach = _CLICK_REACH / self._controller.viewer.scene.camera.zoom
            half = np.maximum(reach * target.steps_in_view(self._controller.viewer), 0.5)
            self._mark.show_box(target.transform, pixel - half, pixel + half)
        self._controller.say(said)


def _depth_axis(viewer: Viewer, target: Target) -> int | None:
    steps, frame_axis = target.steps_in_view(viewer), target.editor.image.label_frame_axis
    spatial = steps if frame_axis is None else np.delete(steps, frame_axis)
    return int(spatial.argmin()) if len(spatial) == 3 else None
