/* Preloaded, this stands in for the kernel's half of an Intel GPU, so that Mesa 22.3 will compile for one.
   It gives out handles and memory, and runs nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include <i915_drm.h>
#include <xf86drm.h>

enum { INTEL = 0x8086, TIGER_LAKE_XE = 0x9a49 };

static drmDevice gpu = {
    .nodes = (char *[DRM_NODE_MAX]){[DRM_NODE_RENDER] = "/dev/null"},
    .available_nodes = 1 << DRM_NODE_RENDER,
    .bustype = DRM_BUS_PCI,
    .businfo.pci = &(drmPciBusInfo){0},
    .deviceinfo.pci = &(drmPciDeviceInfo){.vendor_id = INTEL, .device_id = TIGER_LAKE_XE},
};

int drmGetDevice2(int file, uint32_t flags, drmDevicePtr *found) {
    *found = &gpu;
    return 0;
}

int drmGetDevices2(uint32_t flags, drmDevicePtr found[], int most) {
    if (found && most > 0)
        found[0] = &gpu;
    return 1;
}

void drmFreeDevice(drmDevicePtr *device) {}
void drmFreeDevices(drmDevicePtr devices[], int count) {}

union request {
    struct drm_get_cap capability;
    struct drm_syncobj_create fence;
    struct drm_i915_getparam parameter;
    struct drm_i915_gem_context_create context;
    struct drm_i915_gem_create buffer;
    struct drm_i915_gem_userptr host_buffer;
    struct drm_i915_gem_mmap mapping;
};

static int answer(unsigned code, union request *request) {
    static uint32_t last_handle;
    if (code == DRM_IOCTL_I915_QUERY) { /* Mesa then takes the GPU's make-up from its own tables. */
        errno = EINVAL;
        return -1;
    }
    if (code == DRM_IOCTL_GET_CAP)
        request->capability.value = 1;
    else if (code == DRM_IOCTL_I915_GETPARAM)
        *request->parameter.value = 1;
    else if (code == DRM_IOCTL_SYNCOBJ_CREATE)
        request->fence.handle = ++last_handle;
    else if (code == DRM_IOCTL_I915_GEM_CONTEXT_CREATE)
        request->context.ctx_id = ++last_handle;
    else if (code == DRM_IOCTL_I915_GEM_CREATE)
        request->buffer.handle = ++last_handle;
    else if (code == DRM_IOCTL_I915_GEM_USERPTR)
        request->host_buffer.handle = ++last_handle;
    else if (code == DRM_IOCTL_I915_GEM_MMAP)
        request->mapping.addr_ptr = (uintptr_t)mmap(
            NULL, request->mapping.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return 0;
}

int ioctl(int file, unsigned long code, ...) {
    va_list rest;
    va_start(rest, code);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(code) == DRM_IOCTL_BASE)
        return answer(code, argument);
    int (*real)(int, unsigned long, ...) = dlsym(RTLD_NEXT, "ioctl");
    return real(file, code, argument);
}
