"""Self-contained HTML pages: no scripts, nothing fetched, and every value escaped.

A page's template extends `base.html` and fills the blocks `title` and `content`. It may use the filters of `FILTERS`.
"""

from typing import Any

from ranc.shared.pages.formats import FILTERS


def render_page(package: str, template: str, **values: Any) -> str:
    """Fill the `template` that lies in the folder of `package`."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, ""), PackageLoader(__name__, "")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS)
    return environment.get_template(template).render(values)
