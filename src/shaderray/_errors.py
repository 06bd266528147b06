"""The exceptions and the warning that are shaderray's own."""


class DeviceError(RuntimeError):
    """There is no such device, or it was lost."""

    __module__ = "shaderray"


class CompileError(DeviceError):
    """The driver refused a shader. The message is its compiler's."""


class GoneError(DeviceError):
    """Values are needed that are no longer on their device."""


class ForkError(DeviceError):
    """A forked child used a driver of its parent's."""


class PerformanceWarning(RuntimeWarning):
    """Work is emulated, or runs in software."""

    __module__ = "shaderray"
