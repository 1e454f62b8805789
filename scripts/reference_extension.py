"""A Griffe extension that `mkdocs.yml` loads, to complete the API reference.

Griffe reads the source, so on its own it would show a default such as `CROP_SIZE` by its name, and
leave out an enum's members for having no docstrings.
"""

import inspect

import griffe

import enface


class ShowValues(griffe.Extension):
    def on_package(self, *, pkg, **_):
        if pkg.name != "enface":
            return
        for name in enface.__all__:
            show_defaults(pkg[name], getattr(enface, name))
        for cause in enface.Cause:
            member = pkg["Cause"].final_target[cause.name]
            member.docstring = griffe.Docstring(cause.words, parent=member)


def show_defaults(documented, live):
    """Replace each default that names a constant by its value, in a function or a class."""
    if documented.is_class:
        for name, member in documented.members.items():
            if member.is_function:
                show_defaults(member, getattr(live, name))
        return
    for name, parameter in inspect.signature(live).parameters.items():
        if name in documented.parameters and not callable(parameter.default):
            shown = documented.parameters[name]
            if isinstance(shown.default, griffe.ExprName | griffe.ExprAttribute):
                shown.default = repr(parameter.default)
