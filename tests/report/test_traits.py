"""The tables of traits, and of their differences between conditions."""

import html
import re

PHONE = "<i>phone</i>"


def build_estimate(driver, condition, trait, values=(None, None, None), note=None):
    return dict(zip(("estimate", "lower", "upper"), values, strict=True)) | {
        "driver": driver,
        "condition": condition,
        "trait": trait,
        "at_speed_kmh": 50.0 if trait == "time_gap_s" else None,
        "note": note,
    }


def parse_table(page, heading_id):
    """Return the text of each cell of the first table after the element `heading_id`."""
    table = page.split(f'id="{heading_id}"')[1].split("</table>")[0]
    return [
        [
            html.unescape(" ".join(re.sub("<[^>]*>", " ", cell).split()))
            for cell in re.split(r"<t[dh]\b[^>]*>", row)[1:]
        ]
        for row in table.split("<tr>")[1:]
    ]


def test_trait_table_has_intervals_and_omits_a_trait_that_nobody_has(follower_study):
    estimates = [
        build_estimate("Ann", "baseline", "time_gap_s", (1.5, 1.4, 1.6)),
        build_estimate("Ann", "baseline", "launch_ms2", note="too few starts"),
        build_estimate("Ann", PHONE, "time_gap_s", note="too little following"),
        build_estimate("Ann", PHONE, "launch_ms2", note="too few starts"),
    ]
    page = follower_study.render_page(trait_intervals=estimates, condition_differences=[])
    assert parse_table(page, "traits") == [
        ["Driver", "Time gap at 50 km/h (s)"],
        ["Ann baseline", "1.50 1.40 to 1.60"],
        [f"Ann {PHONE}", "not identified"],
    ]
    assert "Not identified for anyone: launch (too few starts)." in page
    assert "record more steady following" in page
    assert "These values have no interval" not in page
    assert 'id="conditions"' not in page


def test_agents_values_replace_the_table_if_no_trait_is_identified(follower_study):
    estimates = [build_estimate("Ann", None, "time_gap_s", note="too few episodes")]
    page = follower_study.render_page(trait_intervals=estimates)
    assert parse_table(page, "traits")[0] == ["Agent", "Time gap (s)", "Reaction time (s)"]
    assert "These values have no interval" in page and "too few episodes" in page


def test_difference_is_marked_only_if_its_interval_excludes_zero(follower_study):
    label = f"{PHONE} minus baseline"
    intervals = {"Ann": (0.3, 0.1, 0.5), "Bo": (-0.3, -0.5, -0.1), "everyone": (0.1, 0, 0.2)}
    page = follower_study.render_page(
        condition_differences=[
            build_estimate(driver, label, "reaction_time_s", values)
            for driver, values in intervals.items()
        ]
    )
    assert parse_table(page, "conditions")[1:] == [
        [f"Ann {label}", "+0.30 * +0.10 to +0.50"],
        [f"Bo {label}", "-0.30 * -0.50 to -0.10"],
        [f"Mean over people {label}", "+0.10 +0.00 to +0.20"],
    ]
