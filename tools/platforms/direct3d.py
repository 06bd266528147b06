"""For Python under Wine: gets between wgpu and Direct3D 12, by way of the table of ID3D12Device's methods."""

import ctypes
import time
from ctypes import POINTER, byref, c_char_p, c_int, c_long, c_uint, c_uint64, c_void_p
from uuid import UUID

_DEVICE = UUID("189819f1-1db6-4b57-be54-1821339b85f7").bytes_le
_FENCE = UUID("0a753dcf-c4d8-4b91-adf6-be5a60d95a76").bytes_le
_FEATURE_LEVEL_11 = 0xB000
_OPTIONS, _SHADER_MODEL, _OPTIONS_1 = 0, 7, 8  # of D3D12_FEATURE

# Each method's place in the table, and its arguments after the device.
_CREATE_PIPELINE = 11, c_void_p, c_void_p, c_void_p
_CHECK_FEATURE = 13, c_int, POINTER(c_uint), c_uint
_CREATE_FENCE = 36, c_uint64, c_int, c_char_p, c_void_p


class Device:
    """All devices of the process share the table, so this one's changes reach wgpu's."""

    def __init__(self):
        device = POINTER(POINTER(c_void_p))()
        ctypes.oledll.d3d12.D3D12CreateDevice(None, _FEATURE_LEVEL_11, _DEVICE, byref(device))
        self._table, self._callbacks = device[0], []
        self.driver_seconds = 0.0  # spent on pipelines below Direct3D, which is none of Microsoft's compiler

    def _method(self, place, *arguments):
        return ctypes.WINFUNCTYPE(c_long, c_void_p, *arguments)(self._table[place])

    def _replace(self, method, function):
        self._callbacks.append(callback := type(self._method(*method))(function))
        read_and_write = 4
        ctypes.windll.kernel32.VirtualProtect(self._table, 8 * (method[0] + 1), read_and_write, byref(c_uint()))
        self._table[method[0]] = ctypes.cast(callback, c_void_p).value

    def time_the_driver(self):
        create = self._method(*_CREATE_PIPELINE)

        def timed(*arguments):
            start, status = time.process_time(), create(*arguments)
            self.driver_seconds += time.process_time() - start
            return status

        self._replace(_CREATE_PIPELINE, timed)

    def drop_pipelines(self):
        """Hand out a fence in place of each pipeline, since vkd3d refuses what DXC makes. Nothing can run then."""
        create = self._method(*_CREATE_FENCE)
        self._replace(_CREATE_PIPELINE, lambda device, _description, _kind, out: create(device, 0, 0, _FENCE, out))

    def claim_shader_model_6(self):
        """Claim what a real GPU has: doubles, 64-bit integers and waves of 32."""
        check = self._method(*_CHECK_FEATURE)
        claims = {_SHADER_MODEL: {0: 0x65}, _OPTIONS: {0: 1}, _OPTIONS_1: {0: 1, 1: 32, 2: 32, 5: 1}}

        def claiming(device, feature, fields, size):
            status = check(device, feature, fields, size)
            for place, value in claims.get(feature, {}).items():
                fields[place] = value
            return 0 if feature in claims else status

        self._replace(_CHECK_FEATURE, claiming)
