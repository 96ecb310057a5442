"""The Jinja environment of the report and the review."""

from pathlib import Path

import jinja2

from gencl.report.labels import describe_held_out_data, describe_scenario

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["describe_scenario"] = describe_scenario
    environment.filters["describe_held_out_data"] = describe_held_out_data
    return environment.get_template(name)
