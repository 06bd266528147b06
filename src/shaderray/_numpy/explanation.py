"""What `explain` shows of a Plan. The Plan itself stays private, so that it is free to change."""

from dataclasses import dataclass

from shaderray._compiler.plan import Plan


@dataclass(frozen=True)
class KernelText:
    name: str
    source: str


class Explanation:
    """Prints as a list of launches. `kernels` has the `name` and the `source` of each."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.kernels = [KernelText(kernel.name, kernel.source) for kernel in plan.kernels]

    def __repr__(self) -> str:
        lines = [f"launches: {len(self.kernels)}, bytes allocated: {sum(self._plan.allocations):,}"]
        for launch in self._plan.launches:
            output, *inputs = (f"b{buffer}" for buffer in launch.buffers)
            note = "" if launch.is_counted else "  (a range check, not counted)"
            lines.append(f"  {output} = [{launch.kernel.name}]({', '.join(inputs)}){note}")
        return "\n".join(lines)
