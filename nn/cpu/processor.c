#include "nn/cpu/processor.h"

#include <dnnl.h>

bool cpu_has(cpu_feature feature)
{
#ifdef __x86_64__
    static const dnnl_cpu_isa_t sets[] = {[CPU_AVX2] = dnnl_cpu_isa_avx2,
                                          [CPU_AVX512] = dnnl_cpu_isa_avx512_core,
                                          [CPU_BF16] = dnnl_cpu_isa_avx512_core_bf16,
                                          [CPU_AMX] = dnnl_cpu_isa_avx512_core_amx};
    return (dnnl_get_effective_cpu_isa() & sets[feature]) == sets[feature];
#else
    (void)feature;
    return false;
#endif
}
