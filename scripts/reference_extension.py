"""A Griffe extension that `mkdocs.yml` loads, to complete the API reference.

Griffe reads the source, so on its own it would show a default such as `CROP_SIZE` by its name, and
leave out an enum's members for having no docstrings. It also gives all parameters that share a line
of a docstring the type and the default of the first.
"""

import inspect

import griffe

import enface

# What the packages need of each other's classes, and users do not.
INTERNAL = {
    "FaceModel": "appearance arrays counterparts from_arrays locate steady_centre",
    "Frame": "glance",
    "Gallery": "face_heights of_crops texture",
    "Motion": "__init__ keyframe states",
    "Person": "__init__ colours look",
    "Segment": "sound",
    "Timeline": "__init__ in_step lip_motion may_speak place_of",
    "Video": "is_file sounds",
    "ViewSettings": "for_fit",
}


class ShowValues(griffe.Extension):
    def on_package(self, *, pkg, **_):
        if pkg.name != "enface":
            return
        for name in enface.__all__:
            show_defaults(pkg[name], getattr(enface, name))
            show_own_types(pkg[name])
        for name, members in INTERNAL.items():
            for member in members.split():
                pkg[name].final_target.del_member(member)
        pkg.exports = sorted(enface.__all__, key=lambda name: (not pkg[name].is_function, name))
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


def show_own_types(documented):
    """Take each parameter's type and default from the signature."""
    for section in documented.docstring.parsed:
        if section.kind is griffe.DocstringSectionKind.parameters:
            for parameter in section.value:
                own = documented.parameters[parameter.name]
                parameter.annotation, parameter.value = own.annotation, own.default
