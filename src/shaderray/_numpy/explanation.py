"""What `explain` shows of a Plan. The Plan itself stays private, so that it is free to change."""

from dataclasses import dataclass
from typing import Any

from shaderray._compiler.plan import Plan


@dataclass(frozen=True)
class KernelText:
    name: str
    source: str


class Explanation:
    """Prints as a list of launches. `kernels` has the `name` and the `source` of each."""

    def __init__(self, plan: Plan) -> None:
        self.kernels = [KernelText(kernel.name, kernel.source) for kernel in plan.kernels]
        lines = [f"launches: {len(self.kernels)}, bytes allocated: {sum(plan.allocations):,}"]
        for launch in plan.launches:
            output, *inputs = (f"b{buffer}" for buffer in launch.buffers)
            note = "" if launch.is_counted else "  (a range check, not counted)"
            lines.append(f"  {output} = [{launch.kernel.name}]({', '.join(inputs)}){note}")
        self._text = "\n".join(lines)

    def __repr__(self) -> str:
        return self._text

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickles of 0.1.0 hold the whole plan."""
        vars(self).update(vars(Explanation(state["_plan"])) if "_plan" in state else state)
