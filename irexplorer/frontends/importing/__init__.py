"""What all front ends share on the way in.

`recognition.py` tells whose a model is, and calls that front end's `import_model(model, request)`. The front
end binds the request's examples (`request.py`), builds a function, and `finish`es it with its nesting.
"""

from irexplorer.frontends.importing.finishing import finish, set_convention
from irexplorer.frontends.importing.refusals import refuse_unsupported, require_extra
from irexplorer.frontends.importing.request import Call, Input, Request, Spec, parameter_names

__all__ = [
    "Call",
    "Input",
    "Request",
    "Spec",
    "finish",
    "parameter_names",
    "refuse_unsupported",
    "require_extra",
    "set_convention",
]
