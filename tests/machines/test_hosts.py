"""hosts.conf, as people edit it."""

import os
from unittest import mock

from tests.cli.support import CommandTest

BIG = {"name": "big", "destination": "me@big", "program": "/opt/blindspot", "ssh_config": ""}


class HostsTest(CommandTest):
    def setUp(self):
        super().setUp()
        # No ssh is on this PATH, so nothing can connect.
        settings = mock.patch.dict(os.environ, XDG_CONFIG_HOME=str(self.folder), PATH=str(self.folder))
        settings.start()
        self.addCleanup(settings.stop)
        self.file = self.folder / "blindspot/hosts.conf"
        self.file.parent.mkdir()

    def hosts_in(self, text, encoding="utf-8"):
        self.file.write_bytes(text.encode(encoding))
        return self.succeed("hosts")["hosts"]

    def test_comments_spaces_and_quotes_are_no_part_of_a_value(self):
        for text in (
            '[big]\ndestination=me@big # the lab\'s, "fast"\nprogram=/opt/blindspot\t#new\nssh_config= # none\n',
            "# see a/b = c\n[big] # ours\n; old\n#program=/old\ndestination=me@big ; ours\nprogram=/opt/blindspot;x",
            "[ big ]\r\n  Destination = 'me@big'  # ours\r\n\r\n  PROGRAM = \"/opt/blindspot\"# new \r\n",
        ):
            with self.subTest(text):
                self.assertEqual(self.hosts_in(text), [BIG])
        for encoding in ("utf-8-sig", "utf-16"):
            self.assertEqual(self.hosts_in("[big]\ndestination=me@big\nprogram=/opt/blindspot\n", encoding), [BIG])

    def test_a_value_may_hold_any_of_those_signs(self):
        for typed, meant in (
            ("/opt/c#/a,b=c", "/opt/c#/a,b=c"),
            ('"/a #2;b" # c', "/a #2;b"),
            (r"/it's\ é", "/it's é"),
        ):
            self.assertEqual(self.hosts_in(f"[big]\nprogram={typed}")[0]["program"], meant)
        for program in ("/a #2", "#a", "'a'", ' "a";\\b,\t= '):
            self.assertEqual(
                self.succeed("hosts", "--add", "big", "--program", program)["hosts"][0]["program"], program
            )

    def test_what_qsettings_wrote_is_read(self):
        text = '[%General]\nprogram="/é; \\"a\\" \\\\b"\n\n[me%40big]\ndestination=\nprogram=/a b\nssh_config=\n'
        self.assertEqual(
            [(host["name"], host["program"]) for host in self.hosts_in(text)],
            [("General", '/é; "a" \\b'), ("me@big", "/a b")],
        )

    def test_a_line_that_makes_no_sense_is_named_and_holds_up_no_other_server(self):
        for lines, cause in (
            ("[big]\ndestinaton=me@big", "Line 4 .*'destinaton=me@big', must begin with destination="),
            ("[big]\nprogram: /opt/blindspot", "Line 4 .* must begin with"),
            ('[big]\nprogram="/opt/blindspot', "Line 4 .* stray quote"),
            ("[big]\nprogram=/a\n[big]\nprogram=/b", "Line 6 .* contradicts an earlier one, which gives '/a'"),
            ("[big\nprogram=/a", "Line 3 .* name in brackets"),
        ):
            with self.subTest(lines):
                other, big = self.hosts_in("[a]\nprogram=/ours\n" + lines)
                self.assertEqual(other["program"], "/ours")
                self.assertRegex(big["problem"], cause)
                self.assertRegex(self.refusal(2, "devices", "--host", "big"), cause)

    def test_adding_and_removing_keep_the_other_lines(self):
        others = "# Ours.\n[a]\nprogram = /a  # é\n\n"
        self.file.write_text(others + "[big] # new\nprogram=/old ; built in May\n# Ask first.\n")
        self.succeed("hosts", "--add", "big", "--program", "/new")
        self.assertEqual(
            self.file.read_text(),
            others + "[big] # new\ndestination=\nprogram=/new ; built in May\nssh_config=\n# Ask first.\n",
        )
        self.succeed("hosts", "--remove", "big")
        self.assertEqual(self.file.read_text(), others + "# Ask first.\n")
