// Modules and launches.
//
// A module is a real code object, from which come the names and limits. What runs is its twin: a
// host shared object with kernels and variables of the same names. Every load maps a fresh copy of
// the twin, whose own constructors and destructors stand in for those that HIP would run.

#include "double.h"

#include <dlfcn.h>
#include <elf.h>
#include <offramp_host.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

using namespace hip_double;
using namespace std::literals;

namespace hip_double {

constexpr const char *TWINS_VARIABLE = "HIP_DOUBLE_TWINS";
constexpr unsigned MACHINE_MASK = 0xff;
constexpr unsigned MACHINE_GFX90A = 0x3f;
constexpr unsigned THREADS_PER_COMPUTE_UNIT = 2048;
constexpr int REGISTERS = 32;

// The start of the descriptor that a kernel's `.kd` symbol names.
struct Descriptor {
    uint32_t static_local;
    uint32_t private_bytes;
};

// A private copy of a shared object.
class Twin {
  public:
    explicit Twin(const std::string &path) {
        std::string copy = "/proc/self/fd/" + std::to_string(file);
        std::ofstream(copy, std::ios::binary) << std::ifstream(path, std::ios::binary).rdbuf();
        library = dlopen(copy.c_str(), RTLD_NOW | RTLD_LOCAL);
        REQUIRE(library, dlerror());
    }

    ~Twin() {
        dlclose(library);
        close(file);
    }

    void *find(const std::string &name) const { return dlsym(library, name.c_str()); }

  private:
    int file = memfd_create("hip-double-twin", MFD_CLOEXEC);
    void *library;
};

// Memory with the alignment that the host kernel ABI promises.
class Aligned {
  public:
    explicit Aligned(size_t size) : lines(size / sizeof(Line) + 1) {}
    void *data() { return lines.data(); }

  private:
    struct alignas(OFFRAMP_ALIGNMENT) Line {
        char bytes[OFFRAMP_ALIGNMENT];
    };
    std::vector<Line> lines;
};

} // namespace hip_double

struct ihipModuleSymbol_t {
    ihipModule_t *module;
    Descriptor descriptor;
    unsigned max_group_size;
    // Both null in a module with no twin.
    offramp_entry *entry = nullptr;
    const offramp_kernel *twin = nullptr;
};

struct ihipModule_t {
    int device = current_device();
    const Elf64_Ehdr *image;
    std::map<std::string, ihipModuleSymbol_t *> kernels;
    std::map<std::string, size_t> variable_sizes;
    // Launches that are pending or in a graph hold a reference.
    std::shared_ptr<Twin> twin;
};

namespace {

// Reads `.max_flat_workgroup_size` from the MessagePack metadata, where sorted keys put it right
// before the kernel's `.name`.
unsigned max_group_size(std::string_view note, const std::string &kernel) {
    constexpr auto KEY = ".max_flat_workgroup_size"sv;
    constexpr unsigned char UINT8 = 0xcc, UINT16 = 0xcd, FIXSTR = 0xa0, STR8 = 0xd9;
    std::string name = "\xa5.name";
    name += kernel.size() < 32 ? std::string{char(FIXSTR | kernel.size())}
                               : std::string{char(STR8), char(kernel.size())};
    size_t key = note.rfind(KEY, note.find(name + kernel));
    REQUIRE(key != note.npos, "a code object must have metadata for each kernel");
    auto *value = reinterpret_cast<const unsigned char *>(&note[key + KEY.size()]);
    return value[0] == UINT16 ? value[1] << 8 | value[2] : value[0] == UINT8 ? value[1] : value[0];
}

void read_symbols(ihipModule_t &module) {
    auto *file = reinterpret_cast<const char *>(module.image);
    auto *sections = reinterpret_cast<const Elf64_Shdr *>(file + module.image->e_shoff);
    auto section = [&](unsigned type) {
        auto *end = sections + module.image->e_shnum;
        auto *found = std::find_if(sections, end, [=](auto &one) { return one.sh_type == type; });
        REQUIRE(found != end, "a code object must be linked, and have metadata");
        return found;
    };
    std::string_view note(file + section(SHT_NOTE)->sh_offset, section(SHT_NOTE)->sh_size);
    const Elf64_Shdr *table = section(SHT_DYNSYM);
    auto *symbols = reinterpret_cast<const Elf64_Sym *>(file + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym &symbol = symbols[i];
        std::string name = file + sections[table->sh_link].sh_offset + symbol.st_name;
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || name.starts_with("amdgcn.device."))
            continue;
        if (!name.ends_with(".kd")) {
            module.variable_sizes[name] = symbol.st_size;
            continue;
        }
        name.resize(name.rfind('.'));
        const Elf64_Shdr &home = sections[symbol.st_shndx];
        Descriptor descriptor;
        std::memcpy(&descriptor, file + home.sh_offset + (symbol.st_value - home.sh_addr),
                    sizeof descriptor);
        auto *kernel = new ihipModuleSymbol_t{&module, descriptor, max_group_size(note, name)};
        module.kernels[name] = Handles<ihipModuleSymbol_t>::add(kernel);
    }
}

// Takes the first listed shared object that has every kernel of the module.
void attach_twin(ihipModule_t &module) {
    const char *list = std::getenv(TWINS_VARIABLE);
    std::istringstream paths(list ? list : "");
    for (std::string path; std::getline(paths, path, ':');) {
        auto twin = std::make_shared<Twin>(path);
        auto has = [&](auto &kernel) { return twin->find("offramp_entry_" + kernel.first); };
        if (!std::all_of(module.kernels.begin(), module.kernels.end(), has))
            continue;
        for (auto &[name, kernel] : module.kernels) {
            kernel->entry = reinterpret_cast<offramp_entry *>(twin->find("offramp_entry_" + name));
            kernel->twin = static_cast<offramp_kernel *>(twin->find("offramp_kernel_" + name));
        }
        for (auto &[name, size] : module.variable_sizes)
            if (void *address = twin->find(name))
                add_variable(address, size);
        module.twin = twin;
        return;
    }
}

// The end of the last parameter.
size_t args_size(const offramp_kernel *kernel) {
    auto *params = reinterpret_cast<const offramp_param *>(kernel + 1);
    size_t end = 0;
    for (uint32_t i = 0; i < kernel->param_count; i++)
        end = (end + params[i].align - 1) / params[i].align * params[i].align + params[i].size;
    return end;
}

Aligned copy_args(const offramp_kernel *kernel, void **extra) {
    size_t size = 0;
    if (extra) {
        REQUIRE(extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
                    extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END,
                "the options must be a pointer, a size and the end marker");
        size = *static_cast<size_t *>(extra[3]);
    }
    REQUIRE(size == args_size(kernel), "the arguments must end with the last parameter");
    Aligned args(size);
    if (extra)
        std::memcpy(args.data(), extra[1], size);
    return args;
}

void run(const ihipModuleSymbol_t &kernel, offramp_group group, Aligned args) {
    size_t items = group.size[0] * group.size[1] * group.size[2];
    Aligned dynamic_local(group.dynamic_local_bytes);
    Aligned static_local(kernel.twin->static_local_bytes);
    Aligned scratch(kernel.twin->group_scratch_bytes + items * kernel.twin->item_scratch_bytes);
    group.dynamic_local = dynamic_local.data();
    group.static_local = static_local.data();
    group.scratch = scratch.data();
    DeviceAccess access;
    for (group.id[2] = 0; group.id[2] < group.count[2]; group.id[2]++)
        for (group.id[1] = 0; group.id[1] < group.count[1]; group.id[1]++)
            for (group.id[0] = 0; group.id[0] < group.count[0]; group.id[0]++)
                kernel.entry(args.data(), &group);
}

bool fits(const ihipModuleSymbol_t &kernel, const offramp_group &group) {
    uint64_t items = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint64_t extent = uint64_t{group.count[axis]} * group.size[axis];
        if (extent == 0 || extent > UINT32_MAX || group.count[axis] > MAX_GROUPS[axis])
            return false;
        items *= std::min(group.size[axis], MAX_GROUP_SIZE + 1);
    }
    uint64_t local = uint64_t{kernel.descriptor.static_local} + group.dynamic_local_bytes;
    return items <= kernel.max_group_size && local <= LOCAL_MEMORY;
}

ihipModule_t &loaded(hipModule_t handle) {
    ihipModule_t &module = Handles<ihipModule_t>::get(handle);
    REQUIRE(module.device == current_device(), "a module must belong to the current device");
    REQUIRE(module.image->e_machine == EM_AMDGPU, "a loaded image must stay in place");
    return module;
}

} // namespace

hipError_t hipModuleLoadData(hipModule_t *out, const void *image) {
    REQUIRE(reinterpret_cast<uintptr_t>(image) % alignof(Elf64_Ehdr) == 0,
            "an image must be aligned");
    auto *header = static_cast<const Elf64_Ehdr *>(image);
    if (std::strncmp(static_cast<const char *>(image), ELFMAG, SELFMAG) != 0 ||
        header->e_machine != EM_AMDGPU)
        return hipErrorInvalidImage;
    if ((header->e_flags & MACHINE_MASK) != MACHINE_GFX90A)
        return hipErrorNoBinaryForGpu;
    auto *module = new ihipModule_t;
    module->image = header;
    read_symbols(*module);
    attach_twin(*module);
    *out = Handles<ihipModule_t>::add(module);
    return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t handle) {
    auto module = Handles<ihipModule_t>::take(&loaded(handle));
    REQUIRE(module->twin.use_count() <= 1, "no pending launch and no graph may use the module");
    for (auto &[name, kernel] : module->kernels)
        Handles<ihipModuleSymbol_t>::take(kernel);
    if (module->twin)
        for (auto &[name, size] : module->variable_sizes)
            remove_variable(module->twin->find(name));
    // The destructors are device code.
    DeviceAccess access;
    module.reset();
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *out, hipModule_t handle, const char *name) {
    ihipModule_t &module = loaded(handle);
    auto found = module.kernels.find(name);
    if (found == module.kernels.end())
        return hipErrorNotFound;
    *out = found->second;
    return hipSuccess;
}

hipError_t hipModuleGetGlobal(void **out, size_t *size, hipModule_t handle, const char *name) {
    ihipModule_t &module = loaded(handle);
    auto found = module.variable_sizes.find(name);
    if (found == module.variable_sizes.end())
        return hipErrorNotFound;
    *size = found->second;
    *out = module.twin ? module.twin->find(name) : nullptr;
    return *out ? hipSuccess : hipErrorNotSupported;
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t handle) {
    const ihipModuleSymbol_t &kernel = Handles<ihipModuleSymbol_t>::get(handle);
    switch (attribute) {
    case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = kernel.max_group_size;
        return hipSuccess;
    case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *value = kernel.descriptor.static_local;
        return hipSuccess;
    case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        *value = kernel.descriptor.private_bytes;
        return hipSuccess;
    case HIP_FUNC_ATTRIBUTE_NUM_REGS:
        *value = REGISTERS;
        return hipSuccess;
    default:
        return hipErrorInvalidValue;
    }
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int *groups, hipFunction_t handle,
                                                              int group_size, size_t dynamic) {
    const ihipModuleSymbol_t &kernel = Handles<ihipModuleSymbol_t>::get(handle);
    if (group_size <= 0)
        return hipErrorInvalidValue;
    size_t local = std::max<size_t>(kernel.descriptor.static_local + dynamic, 1);
    *groups = std::min<size_t>(THREADS_PER_COMPUTE_UNIT / group_size, LOCAL_MEMORY / local);
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned x, unsigned y, unsigned z,
                                 unsigned width, unsigned height, unsigned depth, unsigned dynamic,
                                 hipStream_t stream, void **params, void **extra) {
    const ihipModuleSymbol_t &kernel = Handles<ihipModuleSymbol_t>::get(handle);
    std::shared_ptr<Twin> twin = loaded(kernel.module).twin;
    REQUIRE(!params, "arguments must come as one block");
    offramp_group group{{}, {x, y, z}, {width, height, depth}, dynamic, nullptr, nullptr, nullptr};
    if (!fits(kernel, group))
        return hipErrorInvalidConfiguration;
    if (!twin)
        return hipErrorNotSupported;
    enqueue(stream, [kernel, group, args = copy_args(kernel.twin, extra), twin = std::move(twin)] {
        run(kernel, group, args);
    });
    return hipSuccess;
}
