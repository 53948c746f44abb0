"""A proposal in words, for the commands that take a file with no schema."""

from mechanisms.ingest.proposal import Proposal
from mechanisms.wording import quoted


def choices(proposal: Proposal) -> list[str]:
    person, roles = proposal.suggested_person, proposal.suggested_mobility
    lines = []
    if person:
        lines.append(f"The person is {quoted(person)}.")
    elif not (proposal.candidates or roles):
        lines.append("No column looks like a person's id, so each row is taken for a different person.")
    if roles:
        named = ", ".join(f"{role} {quoted(name)}" for role, name in roles.items())
        lines.append(
            f"These are {'trips' if 'endTime' in roles else 'location records'}: {named}. No other column is used."
        )
    else:
        lines += [f"Column {quoted(name)} is left out. {why}" for name, why in proposal.drop.items()]
    return lines + [f"Column {quoted(name)}: {remark}" for name, remark in proposal.remarks.items()]


def questions(proposal: Proposal) -> list[str]:
    return [
        *(f"Column {quoted(name)}: {question}" for name, question in proposal.questions.items()),
        *(f"With {quoted(each.column)} as the person: {each.meaning}." for each in proposal.candidates),
    ]


def sections(lines_by_title: dict[str, list[str]]) -> str:
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in lines_by_title.items() if lines)
