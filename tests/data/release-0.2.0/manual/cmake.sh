cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX" -DCMAKE_C_COMPILER="$(pkg-config --variable=cc ferry)"
cmake --build build
build/sum --json
