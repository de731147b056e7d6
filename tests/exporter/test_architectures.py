"""Other people's models go through the exporter unchanged, in both formats."""

import warnings

from blindspot_export import export
from tests.exporter.architectures import ARCHITECTURES
from tests.exporter.support import FORMATS, ExporterTest


class Architectures(ExporterTest):
    def test_each_exports_with_a_matching_gradient_that_is_not_zero(self):
        for name, architecture in ARCHITECTURES.items():
            model = architecture.build()
            for format in FORMATS:
                with self.subTest(name, format=format), warnings.catch_warnings():
                    warnings.filterwarnings("error", message="the model's image gradient")
                    report = export(model, architecture.example(), self.path, architecture.card, format=format)
                    self.assertLess(report.output_error, 1e-5)
                    self.assertLess(report.gradient_error, 1e-4)
