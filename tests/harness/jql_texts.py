"""Seeded JQL in varied spellings, and mutations of it."""

import random

FIELDS = [
    *["project", "Status", "a", "fixVersion", "a.b", "関守", "12", "'Story Points'", '"order by"'],
    *["cf[123]", "CF [ 0123 ]", '"cf[123]"', "customfield_123", '"Team[Dropdown]"'],
    *[r'"\u0070roject"', "'select'"],
]
WORDS = ["OPS", "OPS-12", "-7d", "1.5", "1", "-1", "007", "2026-01-31", "関守", "ORx", "the", "a:b"]
QUOTED = [
    *["x", " ", "1", "null", " OR ", "order by", ")", "(", ",", "@", "\n", "\u3000", "😀"],
    *[r"\"", r"\'", r"\\", r"\t", r"\n", r"\r", "\\ ", r"\u0022", r"\ud83d\ude00"],
]
PIECES = [
    *"()[]\"'\\,=!~<>&|@*-.0 \t\n\0\u00a0\u3000",
    *[" OR ", " and ", " not ", " in ", " is ", " was ", " changed ", " empty", "cf", " select "],
    *[" order by ", " desc", ") OR (x=1", " OR x=1 ", "()", "[k].a", r"\u0041", ""],
]


class Texts(random.Random):
    def query(self):
        where = self.condition(self.randrange(4)) if self.random() < 0.95 else ""
        sorts = [
            self.choice(FIELDS) + self.keyword("", "asc", "desc") for _ in range(self.randrange(3))
        ]
        return where + (self.keyword("order by") + ",".join(sorts) if sorts else self.gap())

    def mutant(self):
        text = self.query()
        for _ in range(self.randint(1, 2)):
            at = self.randint(0, len(text))
            text = text[:at] + self.choice(PIECES) + text[at + self.randrange(3) :]
        return text

    def condition(self, depth):
        """Mixes AND, OR and NOT without parentheses too, which leaves binding to the parsers."""
        text = self.member(depth)
        for _ in range(self.randrange(3) if depth else 0):
            joint = self.choice([self.keyword("and", "or"), self.choice(["&", "&&", "|", "||"])])
            text += (joint.lstrip() if text[-1] in ")'\"" else joint) + self.member(depth)
        return text

    def member(self, depth):
        chance = self.random()
        if chance < 0.15:
            return self.choice([self.keyword("not"), "!"]) + self.member(depth)
        if chance < 0.45 and depth:
            return f"({self.gap()}{self.condition(depth - 1)}{self.gap()})"
        return self.choice(FIELDS) + self.gap() + self.test()

    def test(self):
        empty = self.keyword("empty", "null")
        members = [self.choice([self.value(), empty]) for _ in range(self.randint(1, 3))]
        return self.choice(
            [
                self.choice(["=", "!=", "~", "!~"]) + self.gap() + members[0],
                self.choice(["=", "<", "<=", ">", ">="]) + self.gap() + self.value(),
                self.keyword("in", "not in") + self.choice([f"({','.join(members)})", self.call()]),
                self.keyword("is", "is not") + empty,
            ]
        )

    def value(self):
        return self.call() if self.random() < 0.2 else self.text()

    def call(self):
        arguments = ", ".join(self.text() for _ in range(self.randrange(3)))
        return f"{self.choice(['now', 'membersOf'])}{self.gap()}({arguments})"

    def text(self):
        quote = self.choice("'\"")
        inner = self.choices([*QUOTED, "'" if quote == '"' else '"'], k=self.randrange(4))
        return self.choice([self.choice(WORDS), quote + "".join(inner) + quote])

    def keyword(self, *words):
        case = self.choice([str.lower, str.upper, str.title])
        return f" {case(self.choice(words))} ".replace(" ", self.choice(" \t\n") + self.gap())

    def gap(self):
        return self.choice(["", "", " ", "\r\n"])
