import datetime as dt
import random

import pytest
from ansible_collections.motley.cluster.plugins.module_utils.errors import InputError
from ansible_collections.motley.cluster.plugins.plugin_utils.moments import parse_moment

NOON = dt.datetime(2030, 3, 1, 12, tzinfo=dt.timezone.utc).timestamp()


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("now", 0),
        ("0s", 0),
        ("2h", 2),
        (" In 2 Hours\r\n", 2),
        ("+90m", 1.5),
        ("now + 1h 30min", 1.5),
        ("18:00 UTC", 6),
        ("6pm utc", 6),
        ("tomorrow 12:30am Z", 12.5),
        ("2030-03-01T18:00Z", 6),
        ("2030-03-01 18:00:00+01:00", 5),
        ("2030-03-01 18:00 -0530", 11.5),
        ("2030-03-01 18:00 UTC+2", 4),
        ("today at 18:00 europe/berlin", 5),
    ],
)
def test_spellings(text, hours):
    assert parse_moment(text, "it", NOON) == NOON + hours * 3600


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("18:00", "names no time zone"),
        ("2030-03-01 18:00:00", "names no time zone"),
        ("18:00 CST", "ambiguous zone"),
        ("18:00 Europe/Nowhere", "unknown or ambiguous zone"),
        ("2030-03-02", "does not say exactly when"),
        ("03/04/2030 18:00 UTC", "does not say exactly when"),
        (1080, "does not say exactly when"),
        (0, "does not say exactly when"),
        (True, "does not say exactly when"),
        ("-2h", "does not say exactly when"),
        ("2h\n5m", "does not say exactly when"),
        ("2 months", "Write a duration"),
        ("900w", "more than a year"),
        ("11:59 UTC", "has passed: it is 2030-03-01 12:00:00 UTC"),
        ("2030-02-30 18:00Z", "is no time"),
        ("13pm UTC", "is no time"),
        ("2030-03-31 02:30 Europe/Berlin", "twice or never"),
        ("2030-10-27 02:30 Europe/Berlin", "twice or never"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=f"(?s)^it is .*{message}"):
        parse_moment(text, "it", NOON)


@pytest.mark.parametrize("seed", range(5))
def test_a_printed_time_reads_back_and_a_damaged_one_is_never_in_the_past(seed):
    chance = random.Random(seed)
    for _ in range(200):
        moment = NOON + chance.randrange(10**7)
        zone = dt.timezone(dt.timedelta(minutes=15 * chance.randrange(-48, 57)))
        text = dt.datetime.fromtimestamp(moment, zone).isoformat(chance.choice("T "))
        assert parse_moment(text, "it", NOON) == moment
        at = chance.randrange(len(text))
        try:
            found = parse_moment(text[:at] + chance.choice("09:-+ z") + text[at + 1 :], "it", NOON)
        except InputError:
            continue
        assert found >= NOON
