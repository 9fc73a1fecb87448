"""Components by name, from one package and from other distributions' entry points."""

import pkgutil
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from typing import Generic, TypeVar

from unshortcut.core.errors import InputError

Component = TypeVar("Component")


class Registry(Generic[Component]):
    """Maps names to components, usually factories.

    The first lookup imports every module of `package`, so a new file there that calls `register` is a
    new component. Entry points in the group `unshortcut.<kind>` are loaded only when requested by name.

    Args:
        kind: The plural name of the component type, such as "detectors".
        package: The package that contains the built-in components. Its modules must not import torch.
    """

    def __init__(self, kind: str, package: str) -> None:
        self.kind = kind
        self.package = package
        self._registered: dict[str, Component] = {}

    def register(self, *names: str) -> Callable[[Component], Component]:
        """Return a decorator that registers a component under each of `names`."""

        def add_component(component: Component) -> Component:
            self._registered |= dict.fromkeys(names, component)
            return component

        return add_component

    @cached_property
    def _built_in(self) -> dict[str, Component]:
        for module in pkgutil.iter_modules(import_module(self.package).__path__):
            import_module(f"{self.package}.{module.name}")
        return self._registered

    @cached_property
    def _entry_points(self) -> EntryPoints:
        return entry_points(group=f"unshortcut.{self.kind}")

    def list_names(self) -> list[str]:
        """Return the built-in names, then those of installed plugins."""
        return list(dict.fromkeys([*self._built_in, *sorted(self._entry_points.names)]))

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self._entry_points.names

    def get(self, name: str) -> Component:
        """Return the component called `name`. A plugin cannot replace a built-in component."""
        if name in self._built_in:
            return self._built_in[name]
        if name not in self:
            raise InputError(f"{name!r} is not one of the {self.kind}: {', '.join(self.list_names())}.")
        entry_point = self._entry_points[name]
        try:
            component: Component = entry_point.load()
        except Exception as error:
            raise InputError(
                f"Cannot load the plugin {name} ({entry_point.value}): {type(error).__name__}: {error}"
            ) from error
        return component
