"""The CPU: its description for the compiler, and its driver."""

from irexplorer.runtime.cpu.services import SCRATCH_BYTES
from irexplorer.runtime.cpu.target import Cpu, describe_cpu
from irexplorer.runtime.cpu.threads import thread_count

__all__ = ["SCRATCH_BYTES", "Cpu", "describe_cpu", "thread_count"]
