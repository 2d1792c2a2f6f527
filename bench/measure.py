"""Runs avocet and its peers under the same conditions, and measures them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# What holds each library to AVX2. ONNX Runtime reads no such setting.
AVX2_SETTINGS = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX,AVX512-CLX,AVX512-ICL",
    "OPENCV_IPP": "avx2",
}


def processor_has(flag: str) -> bool:
    return flag in Path("/proc/cpuinfo").read_text().split()


@dataclass
class Run:
    seconds: float
    megabytes: float  # the peak of its largest process
    output: str

    @property
    def number(self) -> float:
        """What a peer prints last."""
        return float(self.output.splitlines()[-1].split()[0])


@dataclass(frozen=True)
class Bench:
    build: Path
    work: Path
    threads: int
    precision: str
    avx2: bool = False  # on a processor with more: the programs are those of build/avx2

    @property
    def programs(self) -> Path:
        return self.build / "avx2" if self.avx2 else self.build

    def run(self, *command: object, settings: dict[str, str] | None = None) -> Run:
        """Every run starts without avocet's cache of masks and features."""
        shutil.rmtree(self.work / "cache", ignore_errors=True)
        environment = {
            **os.environ,
            "AVOCET_CACHE": str(self.work / "cache"),
            "AVOCET_THREADS": str(self.threads),
            "NO_ALBUMENTATIONS_UPDATE": "1",
            **(AVX2_SETTINGS if self.avx2 else {}),
            **(settings or {}),
        }
        words = [str(word) for word in command]
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            started = time.perf_counter()
            process = subprocess.Popen(words, stdout=output, stderr=errors, env=environment)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode:
                raise RuntimeError(f"{' '.join(words)} failed:\n{errors.read()[-2000:]}")
            return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output.read())

    def avocet(self, *words: object) -> Run:
        return self.run(self.programs / "bin" / "avocet", *words)

    def network(self, *words: object) -> Run:
        return self.avocet(*words, "--device", "cpu", "--precision", self.precision)

    def peer(self, name: str, *words: object, keep_memory: bool = True) -> Run:
        """PyTorch is faster if malloc keeps what it frees, though it may then take more memory. With Debian
        12's compiler, torch.compile silently makes scalar code."""
        tools = self.build / "env" / "bin"
        settings = {"CXX": str(tools / "g++"), "PATH": f"{os.environ['PATH']}:{tools}"}
        if keep_memory:
            settings |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}
        command = (sys.executable, "-m", f"bench.peers.{name}", *words, "--threads", self.threads)
        return self.run(*command, settings=settings)

    def fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        return self.work / name
