gcc -Werror -fsyntax-only $(pkg-config --cflags ferry-solver) fragments.c
g++ -Werror -fsyntax-only $(pkg-config --cflags ferry-solver) fragments.cpp
