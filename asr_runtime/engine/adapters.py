"""The adapter that runs each target's bundles."""

from asr_runtime.engine.cuda import CudaEngine
from asr_runtime.engine.in_place import InPlaceEngine
from asr_runtime.engine.portable import PortableEngine
from asr_runtime.engine.static import StaticEngine

ENGINES: dict[str, type[InPlaceEngine | PortableEngine | CudaEngine | StaticEngine]] = {
    "cpu": InPlaceEngine,
    "portable": PortableEngine,
    "cuda": CudaEngine,
    "static": StaticEngine,
}
