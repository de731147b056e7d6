"""What a report says of objects, searches, modules, frames and another run, on models whose answers are known."""

import base64
import io
import re

from PIL import Image

from tests.cli.pages import Page
from tests.cli.test_objects import KnownTest


class AnswersReport(KnownTest):
    def report(self, *words):
        self.succeed("export", self.project, "--report", self.folder / "r.html", *words)
        return Page(self.folder / "r.html")

    def test_it_opens_with_the_least_eps_and_the_car_before_and_after(self):
        result = self.run_on("detector", "--object", "car:1", "--smallest-eps", "--no-random-start", "--activations")
        page = self.report()
        self.assertRegex(page.finding, r"make car 1 vanish is ε 2\.9\d?/255.*3 objects seen: 1 lost")
        self.assertEqual(page.of("h2")[:2], ["Finding", "What broke"])
        self.assertEqual([row[0] for row in page.tables["What broke"][1:]], ["car 1"])
        self.assertEqual(len(page.tables["The search"]), 1 + len(result["trials"]))
        self.assertIn("patches", [row[0] for row in page.tables["Where in the network"]])

        sources = [attributes["src"] for tag, attributes in page.tags if tag == "img"][:2]
        close_ups = [Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))) for source in sources]
        clean, attacked = (image.convert("L").getpixel((200, 130)) for image in close_ups)
        self.assertEqual(clean, 128)
        self.assertIn(attacked, (125, 126, 127))  # JPEG, of a patch that is two levels darker.

    def test_another_models_run_is_set_beside_it(self):
        for model in ("sturdy", "detector"):
            self.run_on(model, "--object", "car:1", "--eps", "4/255")
        marked = [row for row in self.report("--with", 1).tables["Beside run 1"] if "*" in row[0]]
        self.assertEqual([re.sub(r"\W*\*\W*", "", row[0]) for row in marked], ["Model", "car 1"])
        self.assertEqual([cell.partition(",")[0] for cell in marked[1][1:]], ["lost", "kept"])

    def test_a_sweeps_worst_frame_comes_first(self):
        self.succeed("sweep", *self.on("map"), "--eps", "2/255", "--out", self.project)
        self.assertEqual([row[0] for row in self.report().tables["The worst frames"][1:]], ["1", "0", "2"])
