"""A gym's visits, with several rows for each member and ids that have capitals and leading zeros."""

import random

from django.core.files.uploadedfile import SimpleUploadedFile

SCHEMA = {
    "fields": [
        {"name": "member"},
        {"name": "born", "type": "integer", "constraints": {"minimum": 1930, "maximum": 2010}},
        {"name": "day", "type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-12-31"}},
        {"name": "minutes", "type": "integer", "constraints": {"minimum": 0, "maximum": 200}},
    ],
    "privacy": {"person": "member"},
}


def visits(month, members=range(1, 121), spelling="GYM{:04}", separator=",", gym=0):
    lines = [["member", "born", "day", "minutes"]]
    for member in members:
        born, draw = random.Random(f"{gym} {member}").randint(1930, 2010), random.Random(f"{gym} {member} {month}")
        for day in draw.sample(range(1, 29), 2):
            lines.append([spelling.format(member), born, f"2024-{month:02}-{day:02}", draw.randint(10, 200)])
    text = "".join(separator.join(map(str, line)) + "\n" for line in lines)
    return SimpleUploadedFile("visits.csv", text.encode())
