#include "job/commands.hpp"

int main(int count, char** words) { return static_cast<int>(torcc::execute({words + 1, words + count})); }
