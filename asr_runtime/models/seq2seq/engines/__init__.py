"""An engine for each graph contract. This table has those of our own targets."""

from asr_runtime.models.seq2seq.engines.cpu import CpuEngine
from asr_runtime.models.seq2seq.engines.cuda import CudaEngine
from asr_runtime.models.seq2seq.engines.portable import PortableEngine
from asr_runtime.models.seq2seq.engines.static import StaticEngine

ENGINES: dict[str, type[CpuEngine | PortableEngine | CudaEngine | StaticEngine]] = {
    "kernels": CpuEngine,
    "cpu": CpuEngine,
    "portable": PortableEngine,
    "cuda": CudaEngine,
    "static": StaticEngine,
}
