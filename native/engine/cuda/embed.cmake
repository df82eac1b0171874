# Writes the compiled kernels in the working directory as a C++ array.
file(READ cuda_image.fatbin bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE cuda_image.h "alignas(16) static const unsigned char silvic_cuda_image[] = {${bytes}};\n")
