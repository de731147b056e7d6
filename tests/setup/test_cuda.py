"""Which PyTorch and nvcc ./run takes, on a stand-in driver."""

from tests.setup.machine import SetUpTest, nvcc_script


class CudaTest(SetUpTest):
    def installed_torch(self):
        (info,) = self.checkout.glob(".venv/lib/*/site-packages/torch-*.dist-info")
        return info.name.removeprefix("torch-").removesuffix(".dist-info")

    def test_a_gpu_without_nvcc_gets_one_and_keeps_it_on_a_node_without_a_gpu(self):
        self.users_python()
        self.driver()
        nvcc, said = self.call()
        self.assertRegex(nvcc, rf"^{self.cache}/cuda-13-\w+/bin/nvcc$")
        self.assertRegex(said, r"(?s)downloading 1 MB.*1 MB  cuda-13 from conda-forge.*installing cuda-13")
        self.assertEqual(self.call(), (nvcc, ""))
        self.driver(count=0)
        self.assertEqual(self.call()[0], nvcc)
        self.assertEqual(self.call(BLINDSPOT_CUDA="off")[0], "")

    def test_an_unsuitable_nvcc_is_left_out_with_the_reason(self):
        self.users_python()
        self.program(self.folder / "bin/nvcc", nvcc_script("11.5"))
        self.program(self.folder / "toolkits/cuda-13.1/bin/nvcc", nvcc_script("13.1", works_with="nothing"))
        nvcc, said = self.call()
        self.assertEqual(nvcc, "")
        self.assertRegex(said, r"(?s)it is for CUDA 11.5, and PyTorch is for 13.0.*it does not work with.*CPU only")
        self.driver()
        self.assertIn("/cuda-13-", self.call()[0])

    def test_a_toolkit_that_appears_later_is_used_and_nothing_is_downloaded(self):
        self.users_python()
        self.assertEqual(self.call()[0], "")
        toolkit = self.program(self.folder / "toolkits/cuda/bin/nvcc", nvcc_script("13.2"))
        nvcc, said = self.call()
        self.assertEqual(nvcc, str(toolkit))
        self.assertNotIn("downloading", said)

    def test_a_gpu_that_is_added_later_gets_the_pytorch_that_its_driver_runs(self):
        self.assertEqual((self.call()[0], self.installed_torch()), ("", "2.13.0"))
        self.driver(cuda=12020)
        self.assertIn("/cuda-12-", self.call()[0])
        self.assertEqual(self.installed_torch(), "2.10.0")
        self.driver(cuda=13000)  # Another node of the cluster.
        self.assertNotIn("downloading", self.call()[1])
        self.assertEqual(self.installed_torch(), "2.10.0")

    def test_a_gpu_that_cuda_13_has_dropped_gets_cuda_12(self):
        self.driver(capability=70)
        self.assertIn("/cuda-12-", self.call()[0])
        self.assertEqual(self.installed_torch(), "2.10.0")

    def test_a_driver_that_runs_no_pytorch_is_named_before_any_download(self):
        self.driver(cuda=11040)
        nvcc, said = self.call()
        self.assertEqual(nvcc, "")
        self.assertRegex(said, r"^run: the GPU cannot be used: .*needs NVIDIA's driver 525 or newer.*for CUDA 11.4\n")

    def test_the_users_pytorch_is_never_replaced_and_its_limits_are_named(self):
        self.driver(cuda=12040)
        for cuda, reason in (("13.0", "needs NVIDIA's driver 580"), (None, "was built without CUDA")):
            self.users_python(cuda=cuda)
            nvcc, said = self.call()
            self.assertEqual(nvcc, "")
            self.assertRegex(said, f"{reason}.*BLINDSPOT_PYTHON=default")
        self.assertIn("neither CUDA 12 nor 13", self.call(1, BLINDSPOT_CUDA="ON")[1])
        self.users_python(release="2.4.1+cu121")
        self.assertIn("needs 2.10.0 or newer", self.call(1)[1])
        self.assertFalse((self.checkout / ".venv").exists())

    def test_a_compiler_that_is_too_new_for_nvcc_gives_way_to_conda_forges(self):
        self.users_python()
        self.conda_package("cuda-13", {"bin/nvcc": nvcc_script("13.0", works_with="*conda-linux*")})
        nvcc, said = self.call(BLINDSPOT_CUDA="ON")
        self.assertIn("/cuda-13-", nvcc)
        self.assertIn("for nvcc's sake", said)
