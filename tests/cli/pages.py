"""Reads an HTML report."""

from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = []
        self.texts = []
        self.tables = {}  # By section, the rows of its tables.
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.tables.setdefault(self.of("h2")[-1], []).append([])

    def handle_data(self, data):
        if not data.strip():
            return
        self.texts.append((self.tags[-1][0], data))
        if any(tag in ("td", "th") for tag, _ in self.tags[-2:]) and self.tags[-1][0] in ("td", "th", "span"):
            self.tables[self.of("h2")[-1]][-1].append(data)

    def of(self, tag):
        return [text for within, text in self.texts if within == tag]

    def captions_from(self, section):
        return [text for within, text in self.texts[self.texts.index(("h2", section)) :] if within == "figcaption"]

    @property
    def finding(self):
        return self.of("p")[1]

    @property
    def prose(self):
        return " ".join(self.of("p"))

    def row(self, section, name):
        return dict(self.tables[section])[name]
