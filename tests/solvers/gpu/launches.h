// Serves launches of one kernel over standard input and output; host_cupy.py is the other end. Each array gets an
// allocation of exactly its size, and each argument is checked against the type that the kernel declares.
#include <type_traits>
#include <utility>

namespace shim {

struct Argument {
    uint64_t type, size;
    void* bytes;
};

static Argument arguments[256];

inline uint64_t read_word() {
    uint64_t word;
    if (fread(&word, sizeof word, 1, stdin) != 1) _Exit(0);
    return word;
}

// As NumPy's kind and item size, and whether it is an array.
template <class Parameter> constexpr uint64_t type_of() {
    using T = std::remove_cv_t<std::remove_pointer_t<Parameter>>;
    const char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    return std::is_pointer_v<Parameter> << 16 | kind << 8 | sizeof(T);
}

template <class Parameter>
constexpr bool writable = std::is_pointer_v<Parameter> && !std::is_const_v<std::remove_pointer_t<Parameter>>;

template <class Parameter> UNCHECKED Parameter given(unsigned index) {
    if constexpr (std::is_pointer_v<Parameter>) return static_cast<Parameter>(arguments[index].bytes);
    else return *static_cast<Parameter*>(arguments[index].bytes);
}

template <class... Parameters, unsigned... index>
UNCHECKED void call(void (*kernel)(Parameters...), std::integer_sequence<unsigned, index...>) {
    kernel(given<Parameters>(index)...);
}

template <class... Parameters> void serve(void (*kernel)(Parameters...)) {
    constexpr unsigned count = sizeof...(Parameters);
    constexpr uint64_t types[] = {type_of<Parameters>()...};
    constexpr bool written[] = {writable<Parameters>...};
    static const auto served = kernel;
    for (;;) {
        const uint64_t blocks = read_word(), threads = read_word();
        if (read_word() != count) fail("the wrong number of arguments");
        for (unsigned index = 0; index < count; ++index) {
            Argument& argument = arguments[index];
            argument.type = read_word(), argument.size = read_word();
            argument.bytes = argument.size ? malloc(argument.size) : nullptr;  // as CuPy has it
            if (argument.size && fread(argument.bytes, argument.size, 1, stdin) != 1) fail("an argument cut short");
            if (argument.type != types[index])
                fprintf(stderr, "argument %u\n", index), fail("an argument of the wrong type");
        }
        run_grid(blocks, threads, [] { call(served, std::make_integer_sequence<unsigned, count>()); });
        for (unsigned index = 0; index < count; ++index) {
            fputc(written[index], stdout);
            if (written[index] && arguments[index].size)
                fwrite(arguments[index].bytes, arguments[index].size, 1, stdout);
            free(arguments[index].bytes);
        }
        fflush(stdout);
    }
}

}  // namespace shim
