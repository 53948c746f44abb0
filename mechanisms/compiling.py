"""Functions that numba compiles. It takes longer to load than a small order to run, so it loads at the first call."""

from collections.abc import Callable
from functools import cached_property, partial, update_wrapper
from pkgutil import resolve_name
from typing import Any, TypeVar, cast, overload

F = TypeVar("F", bound=Callable[..., Any])


class _Deferred:
    def __init__(self, function: Callable[..., Any], decorator: str, **options: Any) -> None:
        self._function, self._decorator, self._options = function, decorator, options
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self._real(*arguments, **named)

    @cached_property
    def _real(self) -> Any:
        """Numba finds what a function calls among its module's names, so the real ones take their places there."""
        real, names = resolve_name(self._decorator)(self._function, **self._options), self._function.__globals__
        for name in _names_in(self._function.__code__):
            if isinstance(called := names.get(name), _Deferred):
                names[name] = real if called is self else called._real
        return real


def _names_in(code: Any) -> list[str]:
    inner = (each for each in code.co_consts if hasattr(each, "co_names"))  # such as a comprehension
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


@overload
def compiled(function: F, /) -> F: ...
@overload
def compiled(**options: Any) -> Callable[[F], F]: ...
def compiled(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit`, with the machine code kept on disk, and with other threads free to run beside it."""
    if function is None:
        return partial(compiled, **options)
    return _Deferred(function, "numba:njit", nogil=True, cache=True, **options)


def _ones(typing: Any, word: Any) -> Any:
    from numba import int64, uint64

    return int64(uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


ones = cast(Callable[[Any], int], _Deferred(_ones, "numba.extending:intrinsic"))
"""In compiled code, the number of bits that are set in a word."""
